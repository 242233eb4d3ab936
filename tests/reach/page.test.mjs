import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { workspace } from "./workspace.mjs";

const SIZES = {
  phone: { viewport: { width: 375, height: 740 }, hasTouch: true, isMobile: true, deviceScaleFactor: 2, colorScheme: "light" },
  desktop: { viewport: { width: 1280, height: 800 }, colorScheme: "dark" },
};
const FILES = {
  "loupe.toml": `name = "made-up desk"
[guardrail]
roles = ["reviewer"]
[[methods]]
id = "refund"
name = "Refund"
schema = "refund.json"
subject = ["order"]
[[methods.rules]]
when = { field = "amount", op = "gt", value = 500 }
approvals = 2
priority = "high"
[[methods]]
id = "any"
`,
  "refund.json": JSON.stringify({
    properties: {
      amount: { type: "number", maximum: 2000 },
      to: { enum: ["card", "store credit"] },
      notify: { type: "boolean", default: true },
    },
  }),
};
const MESSAGE = "Sorry about the kettle. We have refunded it in full, and you should see the money within a week.";

let browser;
before(async () => {
  const args = ["--disable-background-networking", "--disable-component-update"];
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args });
});
after(() => browser.close());

for (const [size, device] of Object.entries(SIZES)) {
  /** A served workspace, and a way to open its page as a new reviewer. */
  async function site(t) {
    const loupe = workspace(t, FILES);
    const url = await loupe.serve();
    const refund = (amount, order = 4182) =>
      loupe.text(
        "submit", "refund", "--input", JSON.stringify({ order, amount, to: "card", message: MESSAGE }),
        "--context", JSON.stringify({ customer: "My kettle arrived with a cracked lid, and I would like my money back." }),
        "--reasoning", "The photo shows the crack, and the order is within 30 days.",
      );
    async function signIn(name, path = "/") {
      await loupe.text("actors", "add", name, "--kind", "person", "--role", "reviewer");
      const context = await browser.newContext(device);
      t.after(() => context.close());
      const page = await context.newPage();
      page.setDefaultTimeout(20000);
      page.on("pageerror", (error) => assert.fail(error));
      page.on("request", (request) => assert.match(request.url(), /^http:\/\/127\.0\.0\.1:/));
      await page.goto((await loupe.json("actors", "link", name)).url);
      await press(page, `Sign in as ${name}`);
      await sees(page, "Sign out");
      await page.goto(url + path);
      return page;
    }
    return { loupe, url, refund, signIn, item: (id = 1) => loupe.json("queue", "show", String(id)) };
  }

  const press = (page, name) => page.getByRole("button", { name, exact: true }).or(page.getByRole("link", { name, exact: true })).click();
  const sees = (page, text) => page.getByText(text).locator("visible=true").first().waitFor();

  async function check(page, name) {
    await page.screenshot({ path: fileURLToPath(new URL(`${size}-${name}.png`, import.meta.url)) });
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate(() => globalThis.axe.run());
    const serious = violations.filter((it) => ["serious", "critical"].includes(it.impact));
    assert.deepEqual(serious.map((it) => `${it.id}: ${it.nodes[0].html}`), []);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "it scrolls sideways");
  }

  describe(size, () => {
    test("a notice's link asks for a sign-in, and leads on to the item", async (t) => {
      const { loupe, url, refund } = await site(t);
      await refund(40);
      const { token } = await loupe.json("actors", "add", "ann", "--kind", "person", "--role", "reviewer");
      const page = await browser.newPage(device);
      t.after(() => page.close());
      await page.goto(`${url}/items/1`);
      assert.doesNotMatch(await page.content(), /kettle/);
      await check(page, "sign-in");
      await page.getByLabel("Token").fill(token);
      await page.keyboard.press("Enter");
      await sees(page, "cracked lid");
      assert.equal(await page.evaluate(() => document.cookie), "");
      const sizes = await page.evaluate(() => performance.getEntries().map((it) => it.decodedBodySize ?? 0));
      assert.ok(sizes.reduce((a, b) => a + b) < 50000);
      await press(page, "Sign out");
      await sees(page, "paste your token");
    });

    test("an edit outlasts a refresh and a lost connection, and is approved", async (t) => {
      const { refund, signIn, item } = await site(t);
      const page = await signIn("ann");
      await sees(page, "No item waits");
      await refund(40);
      await refund(900, 4190);
      await sees(page, "order 4190");
      await check(page, "queue");
      await page.getByText("order 4182").click();
      await press(page, "Edit");
      await page.getByLabel("amount").fill("12.");
      await page.reload();
      assert.equal(await page.getByLabel("amount").inputValue(), "12.");
      await press(page, "See the changes");
      await sees(page, "This takes a number");
      await check(page, "edit");

      await page.context().setOffline(true);
      await page.getByLabel("amount").fill("24.50");
      await page.getByLabel("message").fill(MESSAGE.replace("it in full", "half of it"));
      await press(page, "See the changes");
      await sees(page, "no connection");
      await page.context().setOffline(false);
      await press(page, "See the changes");
      await page.locator("ins", { hasText: "24.50" }).waitFor();
      await check(page, "item");

      await press(page, "Approve my edit");
      await check(page, "confirm");
      await press(page, "Yes, approve");
      await sees(page, "Edited and approved by ann");
      await check(page, "decided");
      assert.deepEqual((await item()).final, { order: 4182, amount: 24.5, to: "card", message: MESSAGE.replace("it in full", "half of it"), notify: true });
      await press(page, "Next item");
      await sees(page, "order 4190");
    });

    test("a double tap decides nothing, and a decision can be undone", async (t) => {
      const { refund, signIn, item } = await site(t);
      await refund(40);
      const page = await signIn("ann", "/items/1");
      for (const name of ["Approve", "Dismiss"]) {
        const { x, y, width, height } = await page.getByRole("button", { name, exact: true }).boundingBox();
        for (const down of [2, height - 2]) await page.mouse.dblclick(x + width / 2, y + down);
        await page.keyboard.press("Escape");
      }
      assert.equal((await item()).status, "pending");
      await page.getByRole("button", { name: "Dismiss", exact: true }).focus();
      for (const key of ["Enter", "Tab", "N", "o", "Enter"]) await page.keyboard.press(key);
      await press(page, "Undo");
      await press(page, "Ask for changes");
      await page.getByLabel("What should").fill("Offer credit.");
      await press(page, "Send it back");
      await sees(page, "Returned for changes by ann");
      assert.equal((await item()).reason, "Offer credit.");
    });

    test("two people approve a large refund", async (t) => {
      const { refund, signIn, item } = await site(t);
      await refund(900);
      const [ann, bo] = [await signIn("ann", "/items/1"), await signIn("bo", "/items/1")];
      await press(ann, "Approve");
      await press(ann, "Yes, approve");
      await sees(ann, "Approved by you; it takes 1 more");
      await sees(bo, "Approved by ann; it takes 1 more");
      await check(bo, "second-approver");
      await press(bo, "Approve");
      await press(bo, "Yes, approve");
      await sees(bo, "you can undo it");
      assert.deepEqual((await item()).approvals.map((it) => it.by), ["ann", "bo"]);
    });

    test("a colleague's edit is not approved unseen", async (t) => {
      const { loupe, refund, signIn, item } = await site(t);
      await refund(900);
      const page = await signIn("ann", "/items/1");
      await page.route("**/items/1", (route) => (route.request().method() === "GET" ? route.abort() : route.continue()));
      await press(page, "Approve");
      await loupe.text("queue", "approve", "1", "--input", JSON.stringify({ order: 4182, amount: 1900 }));
      await press(page, "Yes, approve");
      await sees(page, "has changed since it was shown");
      await page.locator("ins", { hasText: "1900" }).waitFor();
      await check(page, "conflict");
      assert.equal((await item()).approvals.length, 1);
    });

    test("a card is answered", async (t) => {
      const { loupe, signIn } = await site(t);
      const page = await signIn("ann");
      const guarded = loupe.text("guard", "--name", "deploy", "--", "echo", "deployed");
      await page.getByText("deploy").click();
      await sees(page, "echo deployed");
      await check(page, "card");
      await press(page, "Allow once");
      await press(page, "Yes, allow");
      assert.equal((await guarded).trim(), "deployed");
    });

    test("markup in every field stays text, and what is not touched keeps its value", async (t) => {
      const { loupe, url, signIn } = await site(t);
      const bad = `"'></textarea><img src=x onerror=alert(1)><script>alert(1)</script>`;
      const input = `{${JSON.stringify(bad)}:${JSON.stringify(bad)},"big":12345678901234567890123.10,"odd":"\\na\\r\\n\\u202eb\\u0000","list":["a"]}`;
      const about = JSON.stringify({ [`s${bad}`]: bad });
      await loupe.text("submit", "any", "--input", input, "--subject", about, "--context", about, "--reasoning", bad);
      await loupe.text("guard", "--name", "x", "--details", about, "--summary", bad, "--timeout", "1ms");
      const page = await signIn("ann");
      for (const path of ["/", "/cards/1", "/items/1", "/items/1/edit"]) {
        await page.goto(url + path);
        await sees(page, "<img src=x");
        assert.equal(await page.locator("img, body script").count(), 0, path);
      }
      await press(page, "Add to list");
      await page.getByLabel("list[1]").fill("b");
      await press(page, "See the changes");
      await sees(page, "Proposed, with your changes");
      for (const shown of ["12345678901234567890123.10", "‹U+202E›"]) await sees(page, shown);
      await check(page, "markup");
      const stored = await loupe.text("--json", "queue", "show", "1", "--as", "ann");
      assert.deepEqual(JSON.parse(stored).draft.input, { ...JSON.parse(input), list: ["a", "b"] });
      assert.equal(stored.split("12345678901234567890123.10").length, 3);
    });

    test("a form from another origin is refused, and a revoked reviewer is signed out", async (t) => {
      const { loupe, url, refund, signIn, item } = await site(t);
      await refund(40);
      const page = await signIn("ann", "/items/1");
      const form = await page.locator("#approve").innerHTML();
      const other = createServer((_, reply) =>
        reply.setHeader("content-type", "text/html").end(`<form method="post" action="${url}/items/1">${form}</form>`),
      );
      await once(other.listen(0, "127.0.0.1"), "listening");
      t.after(() => other.close().closeAllConnections());
      await page.goto(`http://127.0.0.1:${other.address().port}`);
      await press(page, "Yes, approve");
      await sees(page, "came from another site");
      assert.equal((await item()).status, "pending");

      await page.goto(`${url}/items/1`);
      await loupe.text("actors", "revoke", "ann");
      await sees(page, "Your sign-in has ended");
      assert.doesNotMatch(await page.content(), /kettle/);
    });
  });
}
