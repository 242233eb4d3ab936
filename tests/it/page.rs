//! Signing in to the page, and what guards it. tests/reach uses the page itself, in a browser.

use loupe::types::{Access, ActorKind, Status};
use loupe::{Listen, Protection, Server};
use reqwest::blocking::{Client, RequestBuilder, Response};

use crate::support::server::{Http, Serving};
use crate::support::team::team;
use crate::support::{Desk, hours};

struct Site {
    desk: Desk,
    server: Server,
    client: Client,
}

impl Site {
    fn new() -> Self {
        let (desk, _) = team("[[methods]]\nid = 'other'");
        let listen = Listen { address: "127.0.0.1:0".into(), protection: Protection::None };
        let client = Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
        Self { server: Server::start_with_page(&desk.engine, &listen).unwrap(), desk, client: client.build().unwrap() }
    }

    fn link(&self, name: &str) -> String {
        self.desk.run(loupe::admin::LinkActor { name: name.into() }).url
    }

    fn sign_in(&self, name: &str) -> String {
        let cookie =
            self.client.post(self.link(name)).send().unwrap().headers()["set-cookie"].to_str().unwrap().to_owned();
        assert!(["HttpOnly", "SameSite=Lax", "Max-Age="].iter().all(|part| cookie.contains(part)), "{cookie}");
        cookie.split(';').next().unwrap().into()
    }

    fn get(&self, path: &str, cookie: &str) -> Response {
        self.client.get(format!("{}{path}", self.server.url())).header("cookie", cookie).send().unwrap()
    }

    fn post(&self, path: &str, cookie: &str, body: String) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.server.url())).header("cookie", cookie).body(body)
    }

    fn form_key(&self, cookie: &str) -> String {
        self.get("/", cookie).text().unwrap().split_once(r#"name="key" value=""#).unwrap().1[..32].into()
    }
}

#[test]
fn a_link_works_once_for_fifteen_minutes_and_opening_it_does_not_use_it_up() {
    let site = Site::new();
    let (link, late) = (site.link("ann"), site.link("ann"));
    let statuses = [site.client.get(&link), site.client.get(&link), site.client.post(&link), site.client.post(&link)];
    assert_eq!(statuses.map(|request| request.send().unwrap().status().as_u16()), [200, 200, 303, 401]);
    site.desk.clock.advance(hours(1) / 4);
    assert_eq!(site.client.post(late).send().unwrap().status(), 401);
    assert!(site.desk.says("actors link ann").contains("█"));
}

#[test]
fn a_sign_in_ends_by_time_by_signing_out_and_by_revoking() {
    let site = Site::new();
    let path = format!("/items/{}", site.desk.queue("other", "{}"));
    let cookies = ["ann", "bo", "cy"].map(|name| site.sign_in(name));
    let statuses = || cookies.each_ref().map(|cookie| site.get(&path, cookie).status().as_u16());
    site.post("/sign-out", &cookies[0], format!("key={}", site.form_key(&cookies[0]))).send().unwrap();
    site.desk.says("actors revoke bo");
    assert_eq!(statuses(), [401, 401, 200]);
    site.desk.clock.advance(hours(14 * 24));
    assert_eq!(statuses(), [401; 3]);
}

#[test]
fn a_person_can_paste_a_token_and_an_agent_cannot_sign_in() {
    let site = Site::new();
    let [person, agent] = [("di", ActorKind::Person), ("bot", ActorKind::Agent)]
        .map(|(name, kind)| site.desk.token(name, kind, &[], Access::Write));
    let signed_in = site.post("/sign-in", "", format!("token={person}&next=//elsewhere.test")).send().unwrap();
    assert_eq!(signed_in.headers()["location"], "/");
    assert_eq!(site.post("/sign-in", "", format!("token={agent}")).send().unwrap().status(), 403);
    let name = site.sign_in("ann").split('=').next().unwrap().to_owned();
    assert_eq!(site.get("/", &format!("{name}={agent}")).status(), 403);
    assert!(site.desk.cli("actors link bot").stderr.contains("only people"));
}

#[test]
fn only_a_form_of_the_page_itself_decides_and_only_on_what_it_showed() {
    let site = Site::new();
    let (id, cookie) = (site.desk.queue("other", "{}"), site.sign_in("ann"));
    let (path, key) = (format!("/items/{id}"), site.form_key(&cookie));
    let form = format!("do=approve&draft=&revision={}", site.desk.item(id).revision);
    let post = |body: String| site.post(&path, &cookie, body);
    let refused = [
        post(form.clone()),
        post(format!("key={key}&{form}")).header("origin", "https://elsewhere.test"),
        post(format!("key={key}&{form}")).header("sec-fetch-site", "same-site"),
        post(format!("key={key}&do=approve&draft=")),
    ];
    assert_eq!(refused.map(|request| request.send().unwrap().status().as_u16()), [403, 403, 403, 409]);
    let shown = site.get(&format!("{path}?key={key}&{form}"), &cookie);
    assert!(shown.headers()["content-security-policy"].to_str().unwrap().contains("frame-ancestors 'none'"));
    Http::new(site.server.url(), "")
        .request("GET /api/queue")
        .header("cookie", &cookie)
        .send()
        .unwrap()
        .error_for_status()
        .unwrap_err();
    assert_eq!(site.desk.item(id).status, Status::Pending);
    assert_eq!(post(format!("key={key}&{form}")).send().unwrap().status(), 303);
    assert_eq!(site.desk.item(id).status, Status::Scheduled);
}

#[test]
fn the_page_keeps_to_a_scope() {
    let site = Site::new();
    let (id, cookie) = (site.desk.queue("other", r#"{"a":"secret words"}"#), site.sign_in("ann"));
    site.desk.says("actors set ann --method refund");
    assert_eq!(site.get(&format!("/items/{id}"), &cookie).status(), 404);
    assert!(!site.get("/", &cookie).text().unwrap().contains("secret"));
}

#[test]
fn no_page_turns_it_all_off() {
    let desk = Desk::new("");
    let server = Serving::start(desk.folder.path(), "--no-page", &[]);
    for line in ["GET /", "POST /sign-in", "GET /page.js", "GET /items/1"] {
        Http::new(&server.url, "").refused(line, "", "404 not_found");
    }
}
