// The module `loupe`. Its types, as authors see them, are in ../types/loupe.d.ts.

import { ask, decode, deferred, encode, failure, native, setup } from 'loupe:bridge';

export const run = {
  /** The method has yet to commit. */
  defers: false,
  /** Each resolves to a list of its failure, or to an empty one. */
  lingering: [] as Promise<unknown[]>[],
  writes: 0,
  lastWrite: undefined as Promise<unknown> | undefined,
};

export const traces = new Map<unknown, object>();

function write(op: string, args: object): Promise<unknown> {
  const written = ask(op, args);
  const done = (): void => void run.writes--;
  run.writes++;
  run.lastWrite = written.then(done, done);
  // A promise of its own, so that a failure that the caller does not handle is noticed.
  return written.then();
}

/** JSON drops `undefined`, and a condition that was dropped would match every row. */
function defined<T>(where: T): T {
  for (const [key, value] of Object.entries(where && typeof where === 'object' ? where : {})) {
    if (value === undefined) throw new TypeError(`'${key}' is undefined in \`where\`. For an empty cell, use null.`);
    defined(value);
  }
  return where;
}

/** Gives each row an `id`, unless its table has such a field. It is not enumerable, so a copy of the row leaves it out. */
function withIds(found: any): unknown {
  for (const row of [found].flat()) {
    if (row && !('id' in row)) Object.defineProperty(row, 'id', { value: row._id, writable: true, configurable: true });
  }
  return found;
}

export const db = {
  table: (table: string) => ({
    get: (id: unknown) => (id === null ? Promise.resolve(null) : ask('get', { table, id }).then(withIds)),
    list: async (query?: { where?: object }) => ask('list', { table, ...query, where: defined(query?.where) }).then(withIds),
    count: async (query?: { where?: object }) => ask('count', { table, ...query, where: defined(query?.where) }),
    insert: (values: unknown) => write('insert', { table, values }).then(withIds),
    update: (id: unknown, values: unknown) => write('update', { table, id, values }).then(withIds),
    delete: (id: unknown) => write('delete', { table, id }),
  }),
};

const hasRole = (...roles: string[]): boolean => roles.flat().some((role) => setup.roles.includes(role));

export const auth = Object.freeze({
  userId: setup.actor.name,
  isPerson: setup.actor.kind === 'person',
  roles: Object.freeze([...setup.actor.roles]),
  hasRole,
  requireUser: (): string => setup.actor.name,
  requireRole(...roles: string[]): void {
    if (hasRole(...roles)) return;
    throw failure('forbidden', `This takes the role ${roles.flat().join(' or ')}, which ${setup.actor.name} does not have.`);
  },
});

export function waitUntil(work: unknown): void {
  run.lingering.push(Promise.resolve(work).then(() => [], (error: unknown) => [error]));
}

export const jewels = {
  propose(method: string, subject: unknown, options?: { idempotencyKey?: string | number }): Promise<unknown> {
    const moment = decode(encode({ method, subject, ...options }));
    const turn = new Promise<void>((go) => (run.defers ? deferred.push(go) : go()));
    const outcome = turn.then(() => ask('propose', moment));
    // It runs even if the method does not wait for it.
    waitUntil(outcome.catch(() => {}));
    return outcome.then();
  },
  queue: {
    list: (query?: object) => ask('queue.list', query ?? {}),
    resolve: (id: unknown, decision: object) => ask('queue.resolve', { ...decision, id }),
  },
};

export const decide = (request: object): Promise<unknown> => ask('decide', request);
export const hasModel = (name = 'default'): boolean => setup.models.includes(name);
export const runTask = async (task: any): Promise<unknown> => (await import('loupe:tasks')).runTask(task);
export const generateText = async (request: any): Promise<unknown> => (await import('loupe:tasks')).generateText(request);
export const mindstudio = { runTask, generateText, waitUntil, jewels };

interface Proposal {
  input: unknown;
  reasoning: string | null;
  context?: unknown;
  confidence?: number;
  trace?: unknown;
}

interface Grade {
  verdict: string;
  notes: string | null;
  trace?: unknown;
}

export interface Jewel {
  subject(input: unknown): unknown;
  propose(subject: unknown, revision?: unknown): Promise<Partial<Proposal> | undefined>;
  grade?(pair: { proposed: unknown; actual: unknown }): Promise<Partial<Grade> | undefined>;
}

const text = (value: unknown): string | null => (value === undefined || value === null ? null : String(value));

export async function subjectOf(jewel: Jewel, input: unknown): Promise<unknown> {
  const subject = decode(encode(await jewel.subject(input)));
  if (subject === null) throw new TypeError('`subject` returned nothing. Return what identifies the work, as in ({ id }).');
  return subject;
}

export async function proposalOf(jewel: Jewel, subject: unknown, revision?: unknown): Promise<Proposal> {
  const made = await (revision ? jewel.propose(subject, revision) : jewel.propose(subject));
  if (made?.input === undefined) {
    throw new TypeError('`propose` must return { input, reasoning }. To abstain, give `input: null`.');
  }
  // A jewel may have had a `confidence` of its own kind before loupe read one.
  const isShare = typeof made.confidence === 'number' && made.confidence >= 0 && made.confidence <= 1;
  const confidence = isShare ? made.confidence : undefined;
  return { input: made.input, reasoning: text(made.reasoning), context: made.context, confidence, trace: made.trace };
}

export async function gradeOf(jewel: Jewel, proposed: unknown, actual: unknown): Promise<Grade> {
  const grade = await (jewel.grade ? jewel.grade({ proposed, actual }) : ask<Grade>('compare', { proposed, actual }));
  if (!grade?.verdict || !['agree', 'disagree', 'skip'].includes(grade.verdict)) {
    throw new TypeError("`grade` must return a `verdict` of 'agree', 'disagree' or 'skip'.");
  }
  return { verdict: grade.verdict, notes: text(grade.notes), trace: grade.trace };
}

async function disposably<T>(work: () => Promise<T>): Promise<T> {
  await ask('scratch', true);
  try {
    return await work();
  } finally {
    await ask('scratch', false);
  }
}

/** A jewel that code calls as a function. The engine runs the same phases one by one. */
async function record(jewel: Jewel, moment?: { humanInput?: unknown; subject?: unknown }): Promise<object> {
  const [started, actual] = [Date.now(), moment?.humanInput ?? null];
  const mode = actual === null ? 'eval' : 'shadow';
  const made: Record<string, unknown> = { v: 1, mode, subject: null, proposed: null, reasoning: null, actual };
  Object.assign(made, { verdict: actual === null ? null : 'skip', notes: null, error: null });
  let phase = 'subject';
  try {
    made.subject = actual === null ? moment?.subject : await subjectOf(jewel, decode(encode(actual)));
    if (made.subject === undefined) throw new TypeError('A jewel takes { humanInput } or { subject }.');
    phase = 'propose';
    const { input, reasoning } = await disposably(() => proposalOf(jewel, made.subject));
    Object.assign(made, { proposed: input, reasoning });
    phase = 'grade';
    if (actual !== null) {
      const { verdict, notes } = await disposably(() => gradeOf(jewel, input, actual));
      Object.assign(made, { verdict, notes });
    }
  } catch (thrown) {
    const message = thrown instanceof Error ? thrown.message : String(thrown);
    if (phase === 'grade') made.notes = `The grader failed: ${message}`;
    else made.error = { phase, message, stack: native.locate(thrown instanceof Error ? (thrown.stack ?? '') : '') };
  }
  return { ...made, startedAt: new Date(started).toISOString(), durationMs: Date.now() - started };
}

export function defineJewel(method: unknown, parts: Jewel): unknown {
  if (typeof parts?.subject !== 'function' || typeof parts.propose !== 'function') {
    throw new TypeError('defineJewel takes the method, then { subject, propose }, which are both functions.');
  }
  const { subject, propose, grade } = parts;
  return Object.assign((moment?: object) => record(parts, moment), { kind: 'jewel', method, subject, propose, grade });
}
