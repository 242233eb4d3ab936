//! Marking an auto-approved item as wrong, which History and Agreement both offer.

use super::app::App;
use super::effects::Part;
use super::keys::{Action, Offer};
use super::paint::Tone;
use crate::domain::ids::ItemId;
use crate::domain::queue::auto_approval::AutoApproved;
use crate::domain::queue::item::Item;
use crate::engine::queue::MarkWrong;

pub fn offer(auto: &AutoApproved) -> Offer {
    (Action::MarkWrong, if auto.marked_wrong.is_some() { "not wrong" } else { "mark wrong" })
}

/// Marks it, or takes its mark off.
pub fn mark(app: &mut App, part: Part, id: ItemId, auto: &AutoApproved, done: fn(&mut App, Item)) {
    let send = move |app: &mut App, mark: MarkWrong| {
        let news =
            if mark.undo { "is no longer marked as wrong" } else { "is marked as wrong, and the gate learns from it" };
        app.perform(part, mark, move |app, item| {
            app.tell(Tone::Good.of(format!("✓ Item {id} {news}")));
            done(app, item);
        });
    };
    if auto.marked_wrong.is_some() {
        return send(app, MarkWrong { id, undo: true, ..MarkWrong::default() });
    }
    let hint = "What was wrong? You can leave it empty. This does not undo what the method did.";
    app.prompt("Mark as wrong", hint, "mark", "", move |app, reason| {
        send(app, MarkWrong { id, reason: Some(reason), ..MarkWrong::default() });
    });
}
