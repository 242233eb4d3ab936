// The line to the engine: requests and their replies, JSON that loses no digit, and timers.

interface Native {
  send(id: number, op: string, args: string): void;
  log(line: string): void;
  /** A stack, with the lines of the .ts files. */
  locate(stack: string): string;
  /** The workspace's files that have been imported, and what they use, as JSON. */
  sources(): string;
  setup: string;
}

export interface Setup {
  actor: { name: string; kind: 'person' | 'agent'; roles: string[] };
  /** Every role that the actor passes a check for. */
  roles: string[];
  env: Record<string, string>;
  /** The names under `[models]`. */
  models: string[];
}

const scope = globalThis as unknown as Record<string, unknown>;
export const native = scope.__native as Native;
delete scope.__native;
export const setup: Setup = JSON.parse(native.setup);

const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };

/** A decimal with more digits than a number holds. It computes as a number, and is handed back as it came. */
class Exact extends Number {
  #text: string;
  constructor(text: string) {
    super(text);
    this.#text = text;
  }
  toJSON(): unknown {
    return rawJSON(this.#text);
  }
}

Object.defineProperty(BigInt.prototype, 'toJSON', {
  value(this: bigint): unknown {
    return rawJSON(this.toString());
  },
});

/** From here up, a number that is written without an exponent may have been rounded. */
const isRounded = (n: number): boolean => Math.abs(n) > Number.MAX_SAFE_INTEGER && Math.abs(n) < 1e21;

export function decode(text: string): any {
  if (!/[\d.]{16}|\d[eE][+-]?\d/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key: string, value: unknown, context?: { source: string }) => {
    if (typeof value !== 'number' || !context) return value;
    const { source } = context;
    if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value : BigInt(source);
    const digits = source.replace(/[eE].*|\D/g, '').replace(/^0+|0+$/g, '');
    const isHeld = Number.isFinite(value) && !isRounded(value) && (value !== 0 || !digits);
    return isHeld && (digits.length <= 15 || String(value) === source) ? value : new Exact(source);
  });
}

function checked(key: string, value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (typeof value === 'number' && !Number.isFinite(value)) {
    throw new TypeError(`'${key}' is ${value}, which JSON cannot hold. Check the arithmetic.`);
  }
  if (typeof value === 'number' && isRounded(value)) {
    throw new TypeError(`'${key}' is ${value}, which is too large for a number and may be rounded. Use a bigint.`);
  }
  return value;
}

export const encode = (value: unknown): string => JSON.stringify(value, checked) ?? 'null';

export const failure = (code: string, message: string): Error => Object.assign(new Error(message), { code });

/** So that a flood of requests waits inside the run's memory limit, and not in the engine. */
const IN_FLIGHT = 16;
const asked = new Map<number, (isDone: boolean, json: string) => void>();
const unsent: [number, string, string][] = [];
let lastId = 0;
let inFlight = 0;

function flush(): void {
  for (; inFlight < IN_FLIGHT && unsent.length > 0; inFlight++) native.send(...unsent.shift()!);
}

export function ask<T = any>(op: string, args: unknown): Promise<T> {
  // Made now, so that its stack has the caller's line.
  const error = new Error();
  return new Promise((resolve, reject) => {
    unsent.push([lastId + 1, op, encode(args)]);
    asked.set(++lastId, (isDone, json) => (isDone ? resolve(decode(json)) : reject(Object.assign(error, decode(json)))));
    flush();
  });
}

export function deliver(id: number, isDone: boolean, json: string): void {
  const settle = asked.get(id);
  asked.delete(id);
  inFlight--;
  flush();
  settle?.(isDone, json);
}

interface Timer {
  id: number;
  due: number;
  run(): void;
}

/** The soonest first. */
let timers: Timer[] = [];

function schedule(timer: Timer): number {
  timers.splice(timers.findLastIndex((other) => other.due <= timer.due) + 1, 0, timer);
  return timer.id;
}

type Callback = (...args: unknown[]) => void;
const after = (ms: unknown): number => Date.now() + Math.max(Number(ms) || 0, 0);

export function setTimeout(callback: Callback, ms?: number, ...args: unknown[]): number {
  return schedule({ id: ++lastId, due: after(ms), run: () => callback(...args) });
}

export function setInterval(callback: Callback, ms?: number, ...args: unknown[]): number {
  const id = ++lastId;
  const run = (): void => {
    schedule({ id, due: after(ms), run });
    callback(...args);
  };
  return schedule({ id, due: after(ms), run });
}

export function clearTimeout(id?: number): void {
  timers = timers.filter((timer) => timer.id !== id);
}

/** What should wait for the method's commit. It goes ahead sooner only if the method is stuck without it. */
export const deferred: (() => void)[] = [];

/** Takes one step if there is one. Returns the milliseconds until the next, or -1 if nothing can ever happen. */
export function idle(isInCall: boolean): number {
  if (timers.length > 0) {
    const left = timers[0].due - Date.now();
    if (left <= 0) timers.shift()!.run();
    return Math.max(left, 0);
  }
  if (asked.size > 0 || !isInCall) return Infinity;
  if (deferred.length === 0) return -1;
  deferred.shift()!();
  return 0;
}
