//! Builds a workspace of any size. A few of its pairs are made by the engine; the rest are copies, with their counts.

use std::process::Command;

use loupe::queue::{Approve, NewProposal, SubmitBatch};
use loupe::tables::Import;
use serde_json::json as value;

use crate::support::{Desk, NGRAMS, choice, json};

const METHODS: [&str; 4] = ["reply", "refund", "route", "close"];
/// A fifth are edited.
const MADE: usize = 100;

pub fn draft(n: usize) -> NewProposal {
    let thing = ["lamp", "kettle", "tent", "jacket", "grinder", "backpack", "blender"][n % 7];
    let body =
        format!("Sorry about your {thing}. We have asked the courier to trace it, and will write within a week. ")
            .repeat(2);
    let context = value!({"customer": format!("My {thing} was due {} days ago, and has not arrived.", n % 11)});
    let (input, context) = (json(&value!({"ticket": n, "body": body}).to_string()), Some(json(&context.to_string())));
    NewProposal { input, context, reasoning: Some("Tracking has not moved.".into()), ..Default::default() }
}

/// The copies are spread over 90 days, with waits of up to three hours. `?1` is how many there are.
const COPY: &str = "
    WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?1),
    timed AS (SELECT i, ?2 - 7776000000 + i * (7775000000 / ?1) AS at,
                  (10 + abs(random()) % 90) * (CASE abs(random()) % 3 WHEN 0 THEN 1 WHEN 1 THEN 10 ELSE 100 END) AS wait FROM n)
    INSERT INTO proposals (method_id, mode, proposed_by, is_control, proposed_at, expires_at, revision, status, verdict,
        resolution, resolved_by, resolved_at, subject, proposed, reasoning, context, edited, edited_fields, final, actual)
    SELECT method_id, mode, proposed_by, 0, at - wait * 1000, at, revision, status, verdict,
        resolution, resolved_by, at, subject, proposed, reasoning, context, edited, edited_fields, final, actual
    FROM timed CROSS JOIN made ON made.id = 1 + i * 7919 % ?3";

/// Gives the waiting items all four priorities, and a third of them a due time in the day that starts an hour after
/// `?1`. None falls due while the console is measured at rest.
const MIX: &str =
    "UPDATE proposals SET rank = id % 4 - 2, late_at = iif(id % 3, late_at, ?1 + 3600000 + id * 7919 % 86400000)
    WHERE status = 'pending'";

const RECOUNT: &str = "
    DROP TABLE made; DELETE FROM method_counts; DELETE FROM queue_counts;
    INSERT INTO queue_counts SELECT status, method_id, count(*) FROM proposals GROUP BY 1, 2;
    WITH by_wait AS (
        SELECT method_id, hours, resolved_at / 3600000 / hours * hours AS hour, (resolved_at - proposed_at) / 1000 AS wait,
            count(*) AS n, sum(status = 'edited') AS edited, proposed_by
        FROM proposals, (SELECT 1 AS hours UNION SELECT 24) GROUP BY 1, 2, 3, 4)
    INSERT INTO method_counts
    SELECT method_id, hours, hour, sum(n), sum(n - edited), sum(edited), 0, 0, sum(n), sum(n), sum(edited), sum(n), sum(n),
        json_object('waits', json_group_array(json_array(wait, n) ORDER BY wait),
            'fields', json_array(json_array('body', sum(edited))),
            'graded', json_array(json_array(json_array(proposed_by, sum(n - edited))), json_array(json_array(proposed_by, sum(edited))))), 0
    FROM by_wait GROUP BY 1, 2, 3 ORDER BY hour, hours DESC;";

/// Built by a process of its own, since the memory that it takes would slow the start of each child of this one.
pub fn workspace(size: usize) -> Desk {
    let (folder, mut builder) = (tempfile::tempdir().unwrap(), Command::new(std::env::current_exe().unwrap()));
    assert!(builder.args(["workspace", &size.to_string()]).arg(folder.path()).status().unwrap().success());
    Desk::in_folder(folder)
}

/// As many pairs as rows, a tenth as many waiting items of mixed priority, and 300 rows with an AI column.
pub fn build(size: usize, folder: &str) {
    let methods: String =
        METHODS.iter().map(|id| format!("[[methods]]\nid = '{id}'\nsubject = ['ticket']\n")).collect();
    let desk = Desk::new(&format!("{NGRAMS}{methods}"));
    let submit = |numbers: std::ops::Range<usize>| {
        let each = |(i, method): (usize, &&str)| {
            let proposals = numbers.clone().skip(i).step_by(METHODS.len()).map(draft).collect();
            desk.script.run(SubmitBatch { method: method.to_string(), proposals }).unwrap().items
        };
        METHODS.iter().enumerate().flat_map(each).map(|it| it.queue_item_id.unwrap()).collect::<Vec<_>>()
    };
    for id in submit(0..MADE) {
        let edit = json(&desk.item(id).proposed.to_string().replace("within a week", "tomorrow"));
        desk.run(Approve { id, input: (id.0 % 5 == 0).then_some(edit), ..Default::default() });
    }
    let db = desk.database();
    db.execute_batch("PRAGMA cache_size = -500000; BEGIN; CREATE TEMP TABLE made AS SELECT * FROM proposals; CREATE INDEX temp.by_id ON made (id)").unwrap();
    db.execute(COPY, (size - MADE, desk.now().0, MADE)).unwrap();
    db.execute_batch(&format!("{RECOUNT} COMMIT")).unwrap();
    (0..size / 10).step_by(1_000).for_each(|first| drop(submit(MADE + first..MADE + first + 1_000)));

    db.execute(MIX, [desk.now().0]).unwrap();
    let rows: String =
        (0..size).map(|n| format!("{n},Order {n} of the customer {},{}.50\n", n % 977, n % 300)).collect();
    desk.run(Import {
        path: desk.write("orders.csv", format!("order,note,amount\n{rows}")),
        table: "orders".into(),
        ..Default::default()
    });
    let texts: String =
        (0..300).map(|n| format!("A question about {} number {n}\n", ["billing", "cards"][n % 2])).collect();
    desk.import("t.csv", format!("text\n{texts}")).unwrap();
    desk.add_column(choice(&["billing", "cards"]), false);
    desk.fill();
    db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    drop(db);
    let Desk { folder: built, engine, owner, script, .. } = desk;
    drop((engine, owner, script));
    std::fs::rename(built.keep(), folder).unwrap();
    rustix::fs::sync();
}
