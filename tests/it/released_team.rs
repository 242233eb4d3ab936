//! The second workspace of each release since 0.2.0, in `tests/released/VERSION/team/`. It has what 0.1.0 could not
//! store: auto-approval, votes, second opinions, returned drafts, scopes, notices, back-tests and tags.

use std::path::Path;

use loupe::admin::{AddActor, ListActors, Scope};
use loupe::backtests::{ContinueBacktest, ListBacktestCases, ListBacktests, ListPastWork, StartBacktest};
use loupe::columns::{CellChoice, ReviewCell};
use loupe::ledger::{ColumnOverview, ListPairs, MethodOverview};
use loupe::notify::ListChannels;
use loupe::queue::{Assign, ListItems, RequestChanges};
use loupe::tables::ListRows;
use loupe::team::{GiveOpinion, ListAudit, ListOpinions, ReportTeam, SettleOpinion};
use loupe::types::{
    Access, ActorKind, BacktestId, OpinionId, OpinionState, Paging, PastAnswer, Priority, Question, RowId, Status,
};
use loupe::{Code, Json};

use crate::released::{opened, released, replies, store};
use crate::support::gated::GATE;
use crate::support::team::{TWO_ABOVE_500, approve};
use crate::support::{Desk, json, refused};

const FOLDER: &str = "team";
const REFUND: &str = "[[methods]]\nid = 'refund'\nsubject = ['order']\nsecond_opinion = 1.0";
const CHANNEL: &str = "[[notify]]\nkind = 'slack'\nurl_env = 'MADE_UP_URL'\nmethods = ['refund']";

fn team_replies(desk: &Desk) -> Json {
    let paging = || Paging::first(500);
    let replies = replies! {
        desk,
        "actors": ListActors::default(),
        "items": ListItems::default(),
        "dismissed": ListItems { status: Some(Status::Dismissed), ..Default::default() },
        "pairs": ListPairs { paging: paging(), ..Default::default() },
        "agreement": MethodOverview::default(),
        "disagreements": ListOpinions { state: Some(OpinionState::Disagreed), ..Default::default() },
        "audit": ListAudit { paging: paging(), ..Default::default() },
        "report": ReportTeam::default(),
        "backtests": ListBacktests::default(),
        "cases": ListBacktestCases { id: BacktestId(1), ..Default::default() },
        "rows": ListRows { table: "t".into(), ..Default::default() },
        "acceptance": ColumnOverview::default(),
    };
    let waiting = desk.run(ListChannels::default()).items[0].waiting;
    Json::object(replies.into_iter().chain([("notices", waiting.into())]))
}

#[test]
fn what_each_release_stored_of_a_team_opens_whole_and_works() {
    let folders = std::fs::read_dir(released()).unwrap().map(|entry| entry.unwrap().path().join(FOLDER));
    let folders: Vec<_> = folders.filter(|folder| folder.exists()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let (desk, bot) = opened(&folder, team_replies);

        // The scope, the first vote, the disagreement and the gate's record all still count.
        refused(bot.run(ListRows { table: "t".into(), ..Default::default() }), Code::NotFound, "t");
        let half_approved = desk.run(ListItems::default()).items.remove(0).id;
        assert_eq!(approve(&desk.declared("bo"), half_approved, None).unwrap().status, Status::Approved);
        let settled = desk.run(SettleOpinion { id: OpinionId(1), with: Some("bo".into()), value: None });
        assert_eq!(settled.answers.len(), 3);
        assert!(desk.work(200..240) > 10);
    }
}

pub fn store_in(version: &Path) {
    let desk = Desk::trusted(&format!("{GATE}\n{REFUND}\n{TWO_ABOVE_500}\n{CHANNEL}"));
    let [ann, bo] = ["ann", "bo"].map(|name| desk.actor(name, ActorKind::Person, &["reviewer"]));
    let bot = AddActor { name: "bot".into(), kind: ActorKind::Agent, roles: Vec::new(), access: Some(Access::Write) };
    let token = desk.run(bot.with(Scope::of(&["refund"], &[]))).token;

    let refund = |order: u32, amount: u32| desk.queue("refund", &format!(r#"{{"order":{order},"amount":{amount}}}"#));
    approve(&ann, refund(1, 5), None).unwrap();
    bo.run(GiveOpinion { id: OpinionId(1), value: Some(Json::Null) }).unwrap();
    desk.run(RequestChanges { id: refund(2, 7), comment: "Check the amount.".into(), ..Default::default() });
    let id = refund(3, 900);
    desk.run(Assign { id, priority: Some(Priority::Urgent), due: Some("4h".into()), assignee: None });
    approve(&ann, id, None).unwrap();

    let past = desk.run(ListPastWork { method: "route".into(), ..Default::default() }).items;
    let answer = |work: loupe::types::PastWork| PastAnswer { id: work.id, input: json("{}"), reasoning: None };
    let answers = Some(past.into_iter().map(answer).collect());
    let mut test = desk.run(StartBacktest { method: "route".into(), answers, ..Default::default() });
    while test.remaining > 0 {
        test = desk.run(ContinueBacktest { id: test.id });
    }

    desk.import("t.csv", "text,team\nA fee on my card,card|fee\nMy card is lost,\nWhat is this fee?,\n").unwrap();
    desk.add_column(Question::tags("Which apply?", ["card", "fee"].map(|tag| (tag.to_owned(), None))).unwrap(), false);
    desk.fill();
    let choice = CellChoice::Change(json(r#"["card"]"#));
    desk.run(ReviewCell { table: "t".into(), field: "team".into(), row_id: RowId(2), choice, seen: None });

    assert!(desk.engine.wait_for_jewels(None));
    store(&desk, &version.join(FOLDER), team_replies, token);
}
