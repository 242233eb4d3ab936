//! Every operation, as no one, a reader, an agent with every role, a reviewer and an admin.

use loupe::types::{Access, ActorKind};
use serde_json::Value;

use crate::support::server::{Http, serve};
use crate::support::{Desk, NGRAMS, choice};

/// Who may: `r` a person with read access, `g` an agent with every role and schema access, `v` a reviewer with write
/// access, and `a` an admin. A request only has to get as far as the operation's own rules.
pub const WHO_MAY: &str = r#"
    describe            rgva  {}
    events              rgva  {}
    activity            rgva  {}
    webhooks.list       ...a  {}
    withheld.list       ...a  {}
    withheld.release    ...a  {"all":"verdict"}
    withheld.discard    ...a  {"all":"verdict"}
    methods.list        rgva  {}
    methods.add         ...a  {"id":"new"}
    methods.whatif      rgva  {"method":"m"}
    methods.resume      ...a  {"method":"m"}
    settings.show       rgva  {}
    settings.set        ...a  {"name":"apps","value":"on"}
    actors.list         rgva  {}
    actors.add          ...a  {"name":"new","kind":"agent"}
    actors.revoke       ...a  {"name":"new"}
    actors.link         ...a  {"name":"reader"}
notify.list         ...a  {}
notify.test         ...a  {}
notify.enable       ...a  {"name":"slack"}
actors.set          ...a  {"name":"reader"}
    queue.return        ..va  {"id":99,"comment":"a"}
    queue.assign        ..va  {"id":99}
    opinions.list       ..va  {}
    opinions.give       ..va  {"id":1}
    opinions.settle     ..va  {"id":1}
    audit               rgva  {}
    report              rgva  {}
    forget              ...a  {"items":[1]}
    submit              .gva  {"method":"m","proposal":{"input":{}}}
    submit.batch        .gva  {"method":"m","proposals":[]}
    call                .gva  {"method":"m","input":{}}
    queue.list          rgva  {}
    queue.show          rgva  {"id":1}
    queue.similar       rgva  {"id":1}
    queue.claim         ..va  {"id":1}
    queue.next          ..va  {}
    queue.draft         ..va  {"id":1}
    queue.approve       ..va  {"id":1}
    queue.dismiss       ..va  {"id":2}
    queue.undo          ..va  {"id":1}
    queue.flush         ..va  {}
    queue.rerun         ..va  {"id":1}
    queue.done          ..va  {"id":1}
    queue.wrong         ..va  {"id":1}
    queue.withdraw      .gva  {"id":99}
    queue.ack           .gva  {"id":99}
    jewels.propose      .gva  {"method":"m","subject":{}}
    jewels.try          .g.a  {"method":"m","subject":{}}
    jewels.new          ...a  {"method":"other"}
    scenario            ...a  {"name":"s"}
    dataset.show        rgva  {"method":"m"}
    dataset.rows        rgva  {"method":"m"}
    runs.start          ...a  {"method":"m"}
    runs.list           rgva  {}
    runs.show           rgva  {"id":1}
    runs.cancel         ...a  {"id":1}
    runs.grade          ...a  {"id":1}
    runs.use            ...a  {"method":"m"}
    runs.files          ...a  {"id":1}
    runs.file           ...a  {"id":1,"path":"a"}
    backtests.work      rgva  {"method":"m"}
    backtests.start     .gva  {"method":"m","answers":[]}
    backtests.continue  .gva  {"id":1}
    backtests.list      rgva  {}
    backtests.show      rgva  {"id":1}
    backtests.cases     rgva  {"id":1}
    jewels.overview     rgva  {}
    jewels.timeseries   rgva  {"method":"m"}
    pairs.list          rgva  {}
    pairs.show          rgva  {"id":1}
    import              .gva  POST /api/import?table=t&repeat=add
    export              rgva  GET /api/export?table=t
    rows.values         rgva  {"table":"t","field":"text"}
    tables.list         rgva  {}
    tables.show         rgva  {"table":"t"}
    tables.create       .g.a  {"name":"u"}
    tables.rename       .g.a  {"table":"u","name":"v"}
    tables.drop         .g.a  {"table":"v"}
    fields.add          .g.a  {"table":"t","field":{"name":"f"}}
    fields.remove       .g.a  {"table":"t","field":"f"}
    rows.list           rgva  {"table":"t"}
    rows.browse         rgva  {"table":"t"}
    rows.get            rgva  {"table":"t","id":1}
    rows.insert         .gva  {"table":"t","values":{"text":"a"}}
    rows.update         .gva  {"table":"t","rows":{"ids":[2]},"set":{"text":"b"}}
    rows.delete         .gva  {"table":"t","rows":{"ids":[2]}}
    fields.set          .g.a  {"table":"t","field":"text","kind":"text"}
    columns.add         .g.a  {"table":"t","field":"c","sourceFields":["text"],"question":{"type":"check","statement":"x"}}
    columns.set         .g.a  {"table":"t","field":"c","advisory":true}
    columns.refill      .g.a  {"table":"t","field":"c"}
    columns.fill        .gva  {"table":"t","field":"team"}
    columns.show        rgva  {"table":"t","field":"team"}
    columns.goals       rgva  {"table":"t","field":"team"}
    columns.report      rgva  {"table":"t","field":"team"}
    columns.undo        ...a  {"table":"t","field":"team"}
    review.finish       ..va  {"table":"t","field":"team","step":"undo"}
    columns.overview    rgva  {}
    columns.cases       rgva  {"table":"t","field":"team"}
    review.list         rgva  {"table":"t"}
    review.groups       rgva  {"table":"t","field":"team"}
    review.reasons      rgva  {"table":"t","field":"team","rows":[1]}
    review.second_look  rgva  {"table":"t","field":"team"}
    review              ..va  {"table":"t","field":"team","rowId":1}
    review.bulk         ..va  {"table":"t","field":"team","cells":[]}
    review.undo         ..va  {"id":99}
    decide              rgva  {"state":"a","questions":{}}
    decide.rows         rgva  {"table":"t","ids":[1],"questions":{}}
    decisions.status    rgva  {}
    decisions.log       rgva  {}
    tasks.list          rgva  {}
    tasks.add           ..va  {"agent":"bot","title":"a"}
    tasks.close         ..va  {"id":1}
    guard               rgva  {"name":"deploy"}
    hook.rules          rgva  {}
    cards.list          rgva  {}
    cards.show          rgva  {"id":1}
    cards.overview      rgva  {}
    cards.answer        ...a  {"id":1,"allow":true}
    cards.close         ...a  {"id":1}
    apps.add            .g.a  {"name":"a","manifest":{"viewers":["*"]}}
    apps.publish        .g.a  {"app":"a"}
    apps.list           rgva  {}
    apps.show           rgva  {"app":"a"}
    apps.decide         rgva  {"app":"a","set":"s","rowId":1}
    apps.outcome        rgva  {"app":"a","decisionId":1,"question":"q","value":true}
    apps.rollback       .g.a  {"app":"a"}
    apps.archive        .g.a  {"app":"a"}
"#;

#[test]
fn each_operation_admits_exactly_those_who_may() {
    let desk = Desk::new(&format!("{NGRAMS}[[methods]]\nid = 'm'\nagents = ['bot']"));
    desk.import("t.csv", "text\nbilling\ncards\n").unwrap();
    desk.add_column(choice(&["billing", "cards"]), false);
    let callers = [
        ('r', desk.token("reader", ActorKind::Person, &[], Access::Read)),
        ('g', desk.token("bot", ActorKind::Agent, &["admin", "reviewer"], Access::Schema)),
        ('v', desk.token("reviewer", ActorKind::Person, &["reviewer"], Access::Write)),
        ('a', desk.token("admin", ActorKind::Person, &["admin"], Access::Schema)),
    ];
    let server = serve(&desk.engine);
    let no_one = Http::new(server.url(), "");
    let mut unlisted: Vec<&str> = loupe::operations().iter().map(|about| about.name).collect();
    for entry in WHO_MAY.trim().lines() {
        let [name, may, request @ ..] = &entry.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{entry}") };
        unlisted.remove(unlisted.iter().position(|known| known == name).expect(name));
        let (line, body) = match request {
            [body] => (format!("POST /api/operations/{name}"), *body),
            route => (route.join(" "), "text\nmore\n"),
        };
        no_one.refused(&line, body, "401 unauthenticated");
        no_one.with("loupe_guess").refused(&line, body, "401 unauthenticated");
        for (letter, token) in &callers {
            let (status, text) = no_one.with(token).text(&line, body);
            let error = serde_json::from_str::<Value>(&text).unwrap_or_default()["error"].clone();
            assert_eq!(error["code"] != "forbidden", may.contains(*letter), "{name} as {letter}: {text}");
            let is_misread = ["missing field", "invalid type"].iter().any(|mistake| text.contains(mistake));
            assert!(status < 500 && status != 401 && !is_misread, "{name} as {letter}: {text}");
        }
    }
    assert_eq!(unlisted, [""; 0], "each operation needs an entry in WHO_MAY");
}

#[test]
fn no_route_but_health_answers_without_a_token_and_revoking_ends_one_at_once() {
    let desk = Desk::new("");
    let (server, token) = (serve(&desk.engine), desk.token("sam", ActorKind::Person, &["admin"], Access::Schema));
    let sam = Http::new(server.url(), &token);
    let document = sam.ok("GET /api/openapi.json", "");
    sam.ok("DELETE /api/actors/sam", "");
    let paths = document["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/health");
    let lines = paths.flat_map(|(path, verbs)| {
        verbs
            .as_object()
            .unwrap()
            .keys()
            .map(move |verb| format!("{} /api{}", verb.to_uppercase(), path.replace(['{', '}'], "")))
    });
    for line in lines.chain(["POST /mcp", "POST /v1/systemone", "GET /v1/models", "GET /api/nothing"].map(String::from))
    {
        sam.refused(&line, "", "401 unauthenticated");
        sam.with("").refused(&line, "", "401 unauthenticated");
    }
    assert_eq!(sam.with("").ok("GET /api/health", "")["status"], "ok");
    let stored = std::fs::read_dir(desk.folder.path().join(".loupe")).unwrap().flatten();
    let mut stored = stored.filter_map(|file| std::fs::read(file.path()).ok());
    assert!(!stored.any(|bytes| String::from_utf8_lossy(&bytes).contains(&token)));
}

#[test]
fn the_ways_in_for_agents_refuse_a_person() {
    let desk = Desk::new("");
    let (server, token) = (serve(&desk.engine), desk.token("sam", ActorKind::Person, &["admin"], Access::Schema));
    Http::new(server.url(), &token).refused("POST /mcp", "{}", "403 forbidden");
    assert!(desk.cli("mcp --as sam").stderr.contains("always acts as an agent"));
}
