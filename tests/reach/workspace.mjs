// A temporary workspace, and the loupe program in it.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export function workspace(test, files, variables = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "loupe-reach-"));
  const env = { ...process.env, XDG_CONFIG_HOME: cwd, ...variables };
  delete env.LOUPE_TOKEN;
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  let server;
  test.after(async () => {
    if (server?.kill("SIGKILL")) await once(server, "exit");
    rmSync(cwd, { recursive: true, force: true });
  });
  const text = (...words) =>
    new Promise((resolve) => execFile(process.env.LOUPE_BIN, words, { cwd, env }, (_, out, error) => resolve(out || error)));
  return {
    text,
    json: async (...words) => JSON.parse(await text("--json", ...words)),
    async serve() {
      server = spawn(process.env.LOUPE_BIN, ["serve", "--listen", "127.0.0.1:0"], { cwd, env, stdio: ["ignore", "pipe", "ignore"] });
      return String(await once(server.stdout, "data")).match(/http\S+/)[0];
    },
  };
}
