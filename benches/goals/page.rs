//! An item's page beside the same item's JSON, with 100,000 items waiting.

use std::time::Instant;

use loupe::queue::ListItems;
use loupe::types::{Access, ActorKind, Paging};

use crate::support::server::{Http, Serving};
use crate::{large, median};

pub fn run() {
    let desk = large::workspace(1_000_000);
    let token = desk.token("reviewer", ActorKind::Person, &["reviewer"], Access::Write);
    let server = Serving::start(desk.folder.path(), "", &[]);
    let (api, browser) = (Http::new(&server.url, &token), Http::new(&server.url, ""));
    // A person's own token serves as a cookie too.
    let cookie = format!("loupe_{}={token}", server.url.rsplit(':').next().unwrap());
    let timed = |request: reqwest::blocking::RequestBuilder| {
        let started = Instant::now();
        let bytes = request.send().unwrap().error_for_status().unwrap().bytes().unwrap().len();
        [started.elapsed().as_secs_f64() * 1e3, bytes as f64]
    };
    let page = |path: &str| timed(browser.request(&format!("GET {path}")).header("cookie", &cookie));
    let items = desk.run(ListItems { paging: Paging::first(500), ..Default::default() }).items;
    let each = |id| [timed(api.request(&format!("GET /api/queue/{id}"))), page(&format!("/items/{id}")), page("/")];
    let runs: Vec<_> = items.iter().cycle().take(2_000).map(|item| each(item.id)).collect();
    let [json, item, list] = [0, 1, 2].map(|which| median(runs.iter().map(|run| run[which][0])));
    let assets: f64 = ["/page.css", "/page.js", "/icon.svg"].map(|path| page(path)[1]).iter().sum();
    println!("an item's page: {item:.2} ms, {:.2} times its JSON's {json:.2} ms; the list: {list:.2} ms", item / json);
    println!("its size: {:.1} kB, and {:.1} kB of style and script", runs[0][1][1] / 1e3, assets / 1e3);
}
