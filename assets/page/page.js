// @ts-check
// The page works without this script. It adds updates, claims, and keeping what was typed.

const LOOK_EVERY_MS = 2000;
const CLAIM_EVERY_MS = 10000;
const SAVE_AFTER_MS = 800;
const OFFLINE = "There is no connection. What you typed is kept here.";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

const main = () => /** @type {HTMLElement} */ (document.querySelector("main"));
const statusLine = /** @type {HTMLElement} */ (document.getElementById("status"));
const editForm = () => document.querySelector("form#edit");
const storageKey = `${main().dataset.actor} ${location.pathname}`;
let isSending = false;
let saveTimer = 0;
/** Posts go out in turn, so that an older draft cannot overtake a newer one. @type {Promise<unknown>} */
let lastPost = Promise.resolve();

/** @param {string} text */
function say(text) {
  if (statusLine.textContent !== text) statusLine.textContent = text;
}

/** @returns {Record<string, string>} */
function typed() {
  return JSON.parse(sessionStorage.getItem(storageKey) ?? "{}");
}

function restoreTyped() {
  for (const [name, value] of Object.entries(typed())) {
    for (const control of document.getElementsByName(name)) /** @type {Control} */ (control).value = value;
  }
}

/** @param {string} url @param {[string, FormDataEntryValue][]} fields @param {RequestRedirect} redirect */
function post(url, fields, redirect) {
  const body = new URLSearchParams(fields.map(([name, value]) => [name, String(value)]));
  const sent = lastPost.then(() => fetch(url, { method: "POST", body, redirect }));
  lastPost = sent.catch(() => {});
  return sent;
}

/** @param {Response} response */
async function read(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  // A proxy's own error page is no page of loupe's.
  if (!page.querySelector("main[data-version]")) throw new Error("not a page");
  return page;
}

/** A new page has no open confirmation, so nothing is decided on a revision that was not seen. @param {Document} page */
function show(page) {
  const focused = document.activeElement?.getAttribute("href");
  document.title = page.title;
  for (const part of ["header", "main"]) document.querySelector(part)?.replaceWith(page.querySelector(part) ?? "");
  restoreTyped();
  Array.from(document.links).find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

async function look() {
  if (document.hidden || isSending || !main().dataset.actor) return;
  const before = main();
  try {
    const response = await fetch(location.href);
    const page = await read(response);
    if (isSending || before !== main()) return;
    if (statusLine.textContent === OFFLINE) say("");
    // The part after a slash is the reviewer's own draft, and who has the item open.
    const [was, is] = [before, page.querySelector("main")].map((it) => it?.dataset.version ?? "");
    const hasChanged = was.split("/")[0] !== is.split("/")[0];
    if (was === is || (!response.ok && response.status !== 401 && response.status !== 404)) return;
    if (editForm() && response.ok) {
      if (hasChanged) say("This item has changed meanwhile. Your edit is kept.");
    } else if (hasChanged || !document.querySelector(":popover-open")) {
      const wasOpen = before.querySelector(".sheet") !== null;
      show(page);
      say(hasChanged && wasOpen && response.ok ? "This has just changed. Look at it again." : "");
    }
  } catch {
    say(OFFLINE);
  }
}

function claim() {
  const url = main().querySelector("[data-claim]")?.getAttribute("data-claim");
  const key = document.querySelector("input[name=key]")?.getAttribute("value");
  if (url && key && !document.hidden) post(url, [["key", key]], "manual").catch(() => {});
}

function saveDraft() {
  const form = editForm();
  if (form instanceof HTMLFormElement) post(form.action, [...new FormData(form)], "manual").catch(() => say(OFFLINE));
}

document.addEventListener("input", (event) => {
  const { name, value } = /** @type {Control} */ (event.target);
  if (name === "token") return;
  sessionStorage.setItem(storageKey, JSON.stringify({ ...typed(), [name]: value }));
  clearTimeout(saveTimer);
  saveTimer = setTimeout(saveDraft, SAVE_AFTER_MS);
});

document.addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.action.endsWith("/sign-out")) return sessionStorage.clear();
  if (!main().dataset.actor) return;
  event.preventDefault();
  if (isSending) return;
  isSending = true;
  clearTimeout(saveTimer);
  try {
    const response = await post(form.action, [...new FormData(form, event.submitter)], "follow");
    const page = await read(response);
    if (response.redirected) {
      sessionStorage.removeItem(storageKey);
      if (response.url !== location.href) return location.assign(response.url);
    }
    show(page);
    say("");
    scrollTo(0, 0);
    main().tabIndex = -1;
    main().focus({ preventScroll: true });
  } catch {
    say(OFFLINE);
  } finally {
    isSending = false;
  }
});

// A page that comes back from the browser's history is looked at again.
addEventListener("pageshow", look);
addEventListener("online", saveDraft);
document.addEventListener("visibilitychange", look);
restoreTyped();
if (Object.keys(typed()).length > 0) saveDraft();
claim();
setInterval(look, LOOK_EVERY_MS);
setInterval(claim, CLAIM_EVERY_MS);
