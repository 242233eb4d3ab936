//! Which option each lettered key stands for.
//!
//! With up to nine options, each has its key on every row. With more, the keys go to the options that this person has
//! pinned, and then to the row's likeliest.

use super::column;
use crate::console::app::App;
use crate::console::keys::Action;
use crate::console::pins::Pinned;
use crate::console::widgets::{Choice, Picker};
use crate::domain::answer::question::Question;
use crate::domain::columns::offer::Offer;

/// A choice lists this many of its runners-up.
const RUNNERS_UP: usize = 4;
/// The keys that pins take, in order. The runners-up keep theirs for as long as they can.
const PIN_ORDER: [usize; 9] = [4, 5, 6, 7, 8, 3, 2, 1, 0];

#[derive(Clone, Debug, PartialEq)]
pub struct Letter {
    pub action: Action,
    pub option: String,
    /// Its probability, where that is known and may be shown.
    pub share: Option<f64>,
}

pub fn are_fixed(question: &Question) -> bool {
    question.options().len() <= Action::OPTIONS.len()
}

/// What the pins of the column under the cursor are kept under.
fn column_key(app: &App) -> Option<String> {
    let (table, field, _) = column(app)?;
    Some(format!("{} {} {}", app.workspace.name, table.created_at, field.id))
}

fn pinned(app: &App, question: &Question) -> Pinned {
    let pinned = column_key(app).map(|key| app.config.pins.of(&key)).unwrap_or_default();
    pinned.map(|pin| pin.filter(|option| question.options().contains_key(option)))
}

/// In the order of their keys.
pub fn of(app: &App, question: &Question, offer: &Offer) -> Vec<Letter> {
    let mut keys = pinned(app, question);
    if are_fixed(question) {
        keys = std::array::from_fn(|i| question.options().get_index(i).map(|(name, _)| name.clone()));
    } else {
        let suggested = offer.suggestion.iter().filter(|_| question.is_tags()).flat_map(|it| question.options_in(it));
        let likeliest = suggested.chain(offer.options.iter().map(|(name, _)| name.clone()));
        let others: Vec<String> =
            likeliest.filter(|it| question.options().contains_key(it) && !keys.contains(&Some(it.clone()))).collect();
        let open = if question.is_tags() { keys.len() } else { RUNNERS_UP };
        keys[..open].iter_mut().filter(|key| key.is_none()).zip(others).for_each(|(key, option)| *key = Some(option));
    }
    let share = |option: &String| match offer.options.iter().find(|(name, _)| name == option) {
        Some((_, share)) => *share,
        None => offer.confidence.filter(|_| offer.suggestion.as_ref() == Some(option)),
    };
    let letter = |(option, action): (Option<String>, Action)| {
        Some(Letter { action, share: share(option.as_ref()?), option: option? })
    };
    keys.into_iter().zip(Action::OPTIONS).filter_map(letter).collect()
}

pub fn pin(app: &mut App) {
    let Some(((_, _, column), key)) = column(app).zip(column_key(app)) else { return };
    if are_fixed(&column.question) {
        return app.tell("With nine options or fewer, each has its own key already.");
    }
    let (mut pinned, names) =
        (pinned(app, &column.question), Vec::from_iter(column.question.options().keys().cloned()));
    let place = |pinned: &Pinned, name: &String| pinned.iter().position(|pin| pin.as_ref() == Some(name));
    let note = |at: usize| format!("on {}; choose it to unpin", app.key_of(Action::OPTIONS[at]));
    let choices =
        names.iter().map(|name| Choice::new(name, place(&pinned, name).map(note).unwrap_or_default())).collect();
    app.pick("Pin a key to", Picker::new(choices, false), move |app, (i, _)| {
        let name = &names[i];
        let message = match (place(&pinned, name), PIN_ORDER.into_iter().find(|at| pinned[*at].is_none())) {
            (Some(at), _) => {
                pinned[at] = None;
                format!("'{name}' is no longer pinned.")
            }
            (None, Some(at)) => {
                pinned[at] = Some(name.clone());
                format!("{} is '{name}' on every row.", app.key_of(Action::OPTIONS[at]))
            }
            (None, None) => return app.complain("All nine keys are pinned. Choose a pinned option to free its key."),
        };
        match app.config.pins.set(key, pinned) {
            Ok(()) => app.tell(message),
            Err(error) => app.fail(&error),
        }
    });
}
