//! Gathering a column's report.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::loaded::LoadedColumn;
use super::show::{Column, show};
use crate::domain::actor::Need;
use crate::domain::answer::question::Question;
use crate::domain::assurance::{CheckedSet, Proof, ProofState, RISK, SetCheck};
use crate::domain::columns::provenance::How;
use crate::domain::columns::report::{ModelFigures, OptionShare, Report, Sampled};
use crate::domain::config::judge::NO_ENCODER;
use crate::domain::error::Result;
use crate::domain::ids::RowId;
use crate::domain::text::words;
use crate::engine::{About, Context, Operation};
use crate::store::{Db, Valued};

/// Reports on an AI column: its checks, each option's share, precision and recall, and a paragraph on the method.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReportColumn {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
}

impl Operation for ReportColumn {
    type Reply = Report;
    const ABOUT: About = About::new("columns.report", Need::READ, "read a table");

    fn run(self, cx: &Context) -> Result<Report> {
        cx.read(|db| {
            let loaded = LoadedColumn::named(cx.core, db, &self.table, &self.field)?;
            let (column, checks) = (show(cx, db, &self.table, &self.field)?, db.all_proofs(loaded.field.id)?);
            let survey = Survey::of(db, &loaded, &checks)?;
            let sample = survey.sample(db, &loaded)?;
            let asked = loaded.asked().filter(|_| loaded.learns()).map(|judge| judge.model().to_owned());
            let names = ["loupe".to_owned()].into_iter().chain(asked).chain(column.predictions.clone());
            let figures = |(position, name)| ModelFigures::of(name, position, loaded.question(), &sample);
            let report = Report {
                judges: judges(&loaded, &column),
                shares: loaded
                    .question()
                    .options()
                    .keys()
                    .map(|option| survey.share(loaded.question(), option))
                    .collect(),
                models: names.enumerate().map(figures).collect(),
                sample: sample.len() as u64,
                bias: survey.bias(),
                methods: String::new(),
                checks,
                table: column.table,
                field: column.name,
                question: column.question,
                source_fields: column.source_fields,
                counts: column.counts,
                standing: column.standing,
                warnings: column.warnings,
            };
            Ok(Report { methods: report.methods_paragraph(), ..report })
        })
    }
}

fn judges(loaded: &LoadedColumn, column: &Column) -> Vec<String> {
    let asked = loaded.asked().map(|judge| column.model.clone().unwrap_or(judge.model().into()));
    let fields = column.predictions.iter().map(|name| format!("the answers in {name}"));
    let learner = loaded.encoder().filter(|_| loaded.learns()).map(|configured| {
        let used = column.model.as_deref().filter(|_| loaded.asked().is_none()).unwrap_or(configured);
        let features = if used == NO_ENCODER { "n-grams".into() } else { format!("{used} and n-grams") };
        format!("a classifier over {features}, retrained on people's decisions")
    });
    asked.into_iter().chain(fields).chain(learner).collect()
}

/// A set whose spot checks count, with the rows of those checks and the cells that rest on them.
#[derive(Default)]
struct Set {
    checked: CheckedSet,
    check_rows: Vec<RowId>,
    resting: HashMap<Option<String>, u64>,
}

/// Every cell of a column, sorted by what is known of it.
#[derive(Default)]
struct Survey {
    sets: Vec<Set>,
    total: u64,
    /// The cells that have each value, and those of them that a person or a file vouches for.
    values: HashMap<Option<String>, (u64, u64)>,
    /// Cells whose true value could be anything.
    unknown: u64,
    /// Cells outside the sets that people decided one at a time.
    reviewed: Vec<Valued>,
    /// Cells that are in no set, and that nobody has decided.
    unsampled: u64,
}

impl Survey {
    fn of(db: &Db, loaded: &LoadedColumn, proofs: &[Proof]) -> Result<Self> {
        let (mut survey, mut places) = (Self::default(), HashMap::new());
        let counts = |it: &&Proof| it.stands() || matches!(it.state, ProofState::Checking | ProofState::Finished);
        for proof in proofs.iter().filter(counts) {
            let mut set = Set::default();
            for (number, (row, answer, weight)) in db.frozen_set(proof.id)?.into_iter().enumerate() {
                set.checked.add(&answer, weight);
                places.insert(row, (survey.sets.len(), number));
                if (number as u64) < proof.sample.checks {
                    set.checked.checks.push(SetCheck { answer, weight, value: None });
                    set.check_rows.push(row);
                }
            }
            survey.sets.push(set);
        }
        let mut after = RowId(0);
        loop {
            let cells = db.valued_cells(loaded.ids(), after, 5_000)?;
            let Some(last) = cells.last() else { return Ok(survey) };
            after = last.row;
            for cell in cells {
                let place = places.get(&cell.row).copied();
                survey.add(cell, place);
            }
        }
    }

    fn add(&mut self, cell: Valued, place: Option<(usize, usize)>) {
        let is_seen = cell.how.is_some_and(How::is_one_by_one);
        let is_given = is_seen || matches!(cell.how, Some(How::Imported | How::Written));
        let value = self.values.entry(cell.value.clone()).or_default();
        (self.total, *value) = (self.total + 1, (value.0 + 1, value.1 + u64::from(is_given)));
        let Some((set, number)) = place.map(|(set, number)| (&mut self.sets[set], number)) else {
            self.unknown += u64::from(!is_given);
            self.unsampled += u64::from(!is_given);
            return self.reviewed.extend((is_seen && cell.suggestion.is_some()).then_some(cell));
        };
        if let Some(check) = set.checked.checks.get_mut(number).filter(|_| is_seen) {
            check.value = Some(cell.value.clone());
        }
        match cell.how {
            Some(How::Proven | How::ProvenBulk | How::Finished) => *set.resting.entry(cell.value).or_default() += 1,
            _ => self.unknown += u64::from(!is_given),
        }
    }

    fn share(&self, question: &Question, option: &str) -> OptionShare {
        let gives = |value: &Option<String>| value.as_ref().is_some_and(|label| question.gives(label, option));
        let with_it = self.values.iter().filter(|(value, _)| gives(value));
        let (rows, given) = with_it.fold((0, 0), |sum, (_, count)| (sum.0 + count.0, sum.1 + count.1));
        let sets: Vec<&Set> = self.sets.iter().filter(|set| !set.resting.is_empty()).collect();
        let (mut low, mut high) = (given, given + self.unknown);
        for set in &sets {
            let with: u64 = set.resting.iter().filter(|(value, _)| gives(value)).map(|(_, cells)| cells).sum();
            let all: u64 = set.resting.values().sum();
            let (wrongly_in, wrongly_out) =
                set.checked.most_misplaced(|answer| question.gives(answer, option), RISK / 2.0 / sets.len() as f64);
            low += with.saturating_sub(wrongly_in);
            high += (with + wrongly_out).min(all);
        }
        let share = |rows: u64| rows as f64 / self.total.max(1) as f64;
        OptionShare { option: option.into(), rows, share: share(rows), interval: [share(low), share(high)] }
    }

    /// A reviewed cell stands for itself, and a spot check for its share of its set.
    fn sample(&self, db: &Db, loaded: &LoadedColumn) -> Result<Vec<Sampled>> {
        let mut sample = Vec::new();
        let mut add = |row: RowId, own: Option<String>, value: Option<String>, multiplicity: f64| {
            let outside = db.row(&loaded.table, row)?.map(|row| loaded.outside_answers(db, &row)).transpose()?;
            // An asked judge that nothing learns from makes the suggestions itself.
            let outside = outside.into_iter().flatten().skip(usize::from(loaded.asked().is_some() && !loaded.learns()));
            let answers = [own].into_iter().chain(outside.map(|it| Some(it?.prediction.label))).collect();
            sample.push(Sampled { value, answers, multiplicity });
            Result::<()>::Ok(())
        };
        for cell in &self.reviewed {
            add(cell.row, cell.suggestion.clone(), cell.value.clone(), 1.0)?;
        }
        for set in &self.sets {
            let checks = set.checked.checks.iter().zip(&set.check_rows).zip(set.checked.multiplicities());
            for ((check, row), multiplicity) in checks {
                if let Some(value) = &check.value {
                    add(*row, Some(check.answer.clone()), value.clone(), multiplicity)?;
                }
            }
        }
        Ok(sample)
    }

    fn bias(&self) -> Option<String> {
        let unchecked = self.sets.iter().filter(|set| set.checked.checks.is_empty()).map(|set| set.checked.size());
        let left_out = self.unsampled + unchecked.sum::<u64>();
        let unseen = self.sets.iter().flat_map(|set| &set.checked.checks).filter(|it| it.value.is_none()).count();
        if left_out > 0 {
            let cells = words::count(left_out, "cell");
            return Some(format!(
                "It leaves out {cells} from which no random check was drawn, and reviews favour doubtful rows."
            ));
        }
        (unseen > 0)
            .then(|| format!("It leaves out {} that nobody looked at.", words::count(unseen as u64, "spot check")))
    }
}
