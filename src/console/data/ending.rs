//! How an AI column ends: choosing its goal, finishing early, and saving its report.

use std::path::PathBuf;

use super::column_form::{may, set, start_over};
use super::{column, standing};
use crate::console::app::App;
use crate::console::effects::{Lane, Part};
use crate::console::keys::Action;
use crate::console::paint::Tone;
use crate::console::undo::Step;
use crate::console::widgets::{Choice, Picker};
use crate::domain::assurance::{ADVISED_CHECKS, Goal, ProofKind};
use crate::domain::columns::outlook::GoalCost;
use crate::domain::columns::standing::Stage;
use crate::domain::error::Error;
use crate::domain::text::words;
use crate::engine::columns::{ColumnOptions, FinishReview, FinishStep, ListGoals, ReportColumn, SetColumn};
use crate::engine::{Operation, Session, workspace};

fn names(app: &App) -> Option<(String, String)> {
    column(app).map(|(table, field, _)| (table.name.clone(), field.name.clone()))
}

pub fn pick_goal(app: &mut App) {
    let Some((table, field)) = names(app).filter(|_| may(app, SetColumn::ABOUT)) else { return };
    let list = ListGoals { table: table.clone(), field: field.clone() };
    app.ask(
        Lane::Read,
        |session| session.run(list),
        move |app, result| {
            let costs = match result {
                Ok(page) => page.items,
                Err(error) => return app.fail(&error),
            };
            let choice = |cost: &GoalCost| {
                let now = if cost.is_current { " (now)" } else { "" };
                Choice::new(cost.goal.name() + now, format!("{} to go", cost.reviews_range.words()))
            };
            let picker = Picker::new(costs.iter().map(choice).collect(), false);
            app.pick(&format!("The goal of {field}"), picker, move |app, (i, _)| {
                app.tell(costs[i].promise.as_str());
                let change = SetColumn { table, field, ..SetColumn::default() };
                let options = ColumnOptions::default().keep_proof();
                let change = match &costs[i].goal {
                    _ if costs[i].is_current => return,
                    Goal::MaxError { share } => SetColumn { max_error: Some(*share), ..change }.with(options),
                    Goal::Accuracy { share } => change.with(options.accuracy(*share)),
                    Goal::Recall { option, share } => change.with(options.recall(option, *share)),
                };
                set(app, change, false);
            });
        },
    );
}

pub fn finish(app: &mut App) {
    let Some(((_, _, column), standing)) = column(app).zip(standing(app)) else { return };
    let (counts, stage) = (column.counts, standing.stage);
    if column.advisory || counts.review == 0 {
        // The engine says why not.
        return take(app, FinishStep::Check);
    }
    let question = standing.finish_words(counts);
    let is_of_these =
        |kind: ProofKind| kind != ProofKind::Batch && standing.goal.as_ref().and_then(Goal::sought).is_none();
    let proof = standing.proof.as_ref();
    if stage == Stage::Finishing || (stage == Stage::Checking && proof.is_some_and(|proof| is_of_these(proof.kind))) {
        return app.confirm("Finish early", question, "write them", |app| take(app, FinishStep::Write));
    }
    let choices = vec![
        Choice::new(
            format!("Check {} at random first", ADVISED_CHECKS.min(counts.review)),
            "to learn how many are wrong",
        ),
        Choice::new("Write them now", "with nothing known of them"),
    ];
    app.pick("Finish early, with no proof", Picker::new(choices, false), move |app, (i, _)| match i {
        0 => take(app, FinishStep::Check),
        _ => app.confirm("Finish early", question, "write them", |app| take(app, FinishStep::Write)),
    });
}

fn take(app: &mut App, step: FinishStep) {
    let Some((table, field)) = names(app) else { return };
    let finish = FinishReview { table, field, step };
    let undo = FinishReview { step: FinishStep::Undo, ..finish.clone() };
    app.perform(Part::Data, finish, move |app, column| {
        start_over(app);
        app.undo.steps.push(Step::Finish(undo));
        let news = match step {
            FinishStep::Write => format!("✓ Wrote {} unproven", words::count(column.standing.how.finished, "cell")),
            _ => format!("Random checks come next. {} writes the rest when you like.", app.key_of(Action::Finish)),
        };
        app.tell(Tone::Good.of(news).then(app.undo_hint()));
    });
}

pub fn save_report(app: &mut App) {
    let Some((table, field)) = names(app) else { return };
    let letters = |name: &str| name.replace(|letter: char| !letter.is_alphanumeric(), "-");
    let name = format!("{}-{}-report.md", letters(&table), letters(&field));
    app.prompt(
        "Save the report",
        "A new Markdown file, from the folder where loupe was started.",
        "save",
        &name,
        |app, path| {
            let path = PathBuf::from(path.trim());
            let job = move |session: &Session| {
                let report = session.run(ReportColumn { table, field })?;
                match workspace::write_new(&path, &report.markdown())? {
                    true => Ok(path),
                    false => Err(Error::conflict(format!("{} exists already. Choose another name.", path.display()))),
                }
            };
            app.ask(Lane::Read, job, |app, result| match result {
                Ok(path) => app.tell(Tone::Good.of("✓ Saved ").and(Tone::Plain, path.display().to_string())),
                Err(error) => app.fail(&error),
            });
        },
    );
}
