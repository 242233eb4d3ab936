import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { SMTPServer } from "smtp-server";
import { workspace } from "./workspace.mjs";

const MANIFEST = `
[[methods]]
id = "refund"
subject = ["order"]
[[notify]]
kind = "email"
url_env = "SMTP_URL"
from = "loupe <loupe@example.test>"
to = ["a@example.test", "b@example.test"]
include_text = true
allow_private = true
`;

test("an email reaches its recipients, and no text in it becomes a header", async (t) => {
  const mails = [];
  const server = new SMTPServer({
    allowInsecureAuth: true,
    onAuth: (login, _, done) => done(login.password === "p@ss" ? null : new Error("wrong password"), { user: login.username }),
    onData: async (stream, { envelope }, done) => {
      mails.push({ to: envelope.rcptTo.map((it) => it.address), raw: await text(stream) });
      done();
    },
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close());
  const address = (password) => ({ SMTP_URL: `smtp://me:${password}@127.0.0.1:${server.server.address().port}` });

  const loupe = workspace(t, { "loupe.toml": MANIFEST }, address("p%40ss"));
  await loupe.text("submit", "refund", "--input", JSON.stringify({ order: "7\r\nBcc: c@evil.test", note: "\r\n.\r\nQUIT" }));
  assert.deepEqual(mails.map((mail) => mail.to), [["a@example.test", "b@example.test"]]);
  const [head, body] = mails[0].raw.replaceAll("=\r\n", "").split("\r\n\r\n");
  assert.match(head, /^Subject: refund waits for review\r$/m);
  assert.doesNotMatch(head, /evil|Bcc/);
  assert.match(body, /order 7.*proposed by cli.*QUIT.*\/items\/1/s);

  const refused = await workspace(t, { "loupe.toml": MANIFEST }, address("hush")).text("notify", "test");
  assert.match(refused, /wrong password/);
  assert.doesNotMatch(refused, /hush/);
});
