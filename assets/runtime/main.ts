// What the engine calls: a method, a scenario, or one phase of a jewel. It also sets up the globals.

import { clearTimeout, decode, deferred, encode, native, setInterval, setTimeout, setup } from 'loupe:bridge';
import { type Jewel, gradeOf, proposalOf, run, subjectOf, traces } from 'loupe:module';

export { deliver, idle } from 'loupe:bridge';

function show(value: unknown): string {
  if (typeof value !== 'object' || value === null || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value);
  } catch {
    return String(value);
  }
}

const log = (...values: unknown[]): void => native.log(values.map(show).join(' ').slice(0, 2000).toWellFormed());

/** Rejections that nothing has handled yet, by promise. The engine reports them. */
const unhandled = new Map<unknown, unknown>();

Object.assign(globalThis, {
  console: { log, info: log, warn: log, error: log, debug: log },
  process: { env: setup.env },
  fetch: async (url: unknown, init?: object) => (await import('loupe:fetch')).fetch(url, init),
  setTimeout,
  setInterval,
  clearTimeout,
  clearInterval: clearTimeout,
});
Object.defineProperty(globalThis, '__rejected', {
  value: (promise: unknown, reason: unknown, isHandled: boolean): void =>
    void (isHandled ? unhandled.delete(promise) : unhandled.set(promise, reason)),
});

interface Entry {
  path: string;
  export: string;
}

async function exported(entry: Entry): Promise<any> {
  const module = await import(`workspace:${entry.path}`);
  if (typeof module[entry.export] === 'function') return module[entry.export];
  const others = Object.keys(module).filter((name) => typeof module[name] === 'function');
  if (entry.export === 'default' && others.length === 1) return module[others[0]];
  const has = others.join(', ') || 'none';
  throw new Error(`${entry.path} exports no function '${entry.export}'. It has: ${has}. Set \`export\` in loupe.toml.`);
}

async function jewelAt(entry: Entry): Promise<Jewel> {
  const jewel = await exported(entry);
  if (jewel.kind === 'jewel') return jewel;
  throw new Error(`${entry.path} does not export a jewel. Write: export default defineJewel(method, { … })`);
}

/** A write that was not awaited still counts, and so does its failure. */
async function finish(): Promise<void> {
  if (run.writes > 0) {
    await run.lastWrite;
    await new Promise((resolve) => setTimeout(resolve));
  }
  for (const reason of unhandled.values()) throw reason;
}

function attached(ids: unknown, phase: string): object[] {
  return [...new Set([ids].flat())].flatMap((id) => (traces.has(id) ? [{ phase, ...traces.get(id) }] : []));
}

const entries: Record<string, (args: any) => Promise<unknown>> = {
  async method({ entry, input, isFinal }) {
    run.defers = isFinal;
    const output = await (await exported(entry))(input);
    await finish();
    return { output, lingers: run.lingering.length > 0 };
  },

  async linger() {
    run.defers = false;
    for (const go of deferred.splice(0)) go();
    const failures: unknown[] = [];
    while (run.lingering.length > 0) failures.push(...(await Promise.all(run.lingering.splice(0))).flat());
    if (failures.length > 0) throw failures[0];
  },

  async scenario({ path }) {
    const module = await import(`workspace:${path}`);
    if (Object.values(module).some((value) => typeof value === 'function')) {
      await (await exported({ path, export: 'default' }))();
    }
    await finish();
    await entries.linger(null);
  },

  subject: async ({ entry, input }) => subjectOf(await jewelAt(entry), input),

  async identity({ entry }) {
    const jewel = await jewelAt(entry);
    return { sources: JSON.parse(native.sources()), grader: jewel.grade ? String(jewel.grade) : '' };
  },

  /** In a back-test, before the jewel is loaded: sets the clock to when the work arrived. */
  async rewind({ to }) {
    const Real = Date;
    const behind = Real.now() - to;
    const now = (): number => Real.now() - behind;
    globalThis.Date = new Proxy(Real, {
      apply: () => new Real(now()).toString(),
      construct: (_, args, target) => Reflect.construct(Real, args.length > 0 ? args : [now()], target),
      get: (_, key) => (key === 'now' ? now : Reflect.get(Real, key)),
    });
  },

  async propose({ entry, subject, revision }) {
    const jewel = await jewelAt(entry);
    const { trace, ...proposal } = await proposalOf(jewel, subject, revision ?? undefined);
    return { ...proposal, traces: attached(trace, 'propose') };
  },

  async grade({ entry, proposed, actual }) {
    const jewel = await jewelAt(entry);
    if (!jewel.grade) return null;
    const { trace, ...grade } = await gradeOf(jewel, proposed, actual);
    return { ...grade, traces: attached(trace, 'grade') };
  },
};

export const enter = async (name: string, args: string): Promise<string> => encode(await entries[name](decode(args)));
