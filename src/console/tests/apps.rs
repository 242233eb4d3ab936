use super::*;
use crate::apps::{AddApp, ListApps};
use crate::types::AppStatus;

#[test]
fn an_app_is_published_rolled_back_and_archived() {
    let mut sitting = Sitting::with_table();
    sitting.misses("6 Apps");
    let table = sitting.app.workspace.tables[0].name.clone();
    let question = r#"{"type":"choice","instructions":"Which team?","options":{"a":null,"b":null}}"#;
    let set = format!(r#"{{"table":"{table}","fields":["text"],"questions":{{"team":{question}}}}}"#);
    for _ in 0..2 {
        let manifest = json(&format!(r#"{{"viewers":["*"],"decisionSets":{{"route":{set}}}}}"#)).to().unwrap();
        sitting.run(AddApp { name: "desk".into(), manifest });
    }
    let app = |sitting: &Sitting| sitting.run(ListApps::default()).items.remove(0);
    sitting.wait(11).sees("6 Apps").keys("6").sees("It sends text of").sees("Which team?");
    sitting.keys("jy").sees("will run version 1").keys("y").wait(1).keys("kyy").wait(1);
    assert_eq!(app(&sitting).published_versions, [1, 2]);
    sitting.keys("j").sees("roll back to it").keys("yy").wait(1);
    assert_eq!(app(&sitting).live_version(), Some(1));
    sitting.keys("xy").wait(1).sees("desk is archived");
    assert_eq!(app(&sitting).status, AppStatus::Archived);
}
