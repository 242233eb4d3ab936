// The types of loupe's TypeScript runtime. `loupe init` and `loupe jewels new` write this file, so do not edit it.

declare module 'loupe' {
  /** An integer too large for a number arrives as a bigint. */
  export type Json = null | boolean | number | bigint | string | Json[] | { [key: string]: Json };

  /** `id` is another name for `_id`, unless the table has a field of that name. */
  export type Row<Fields = Record<string, any>> = Fields & { _id: number; _createdAt: string; _updatedAt: string } & ('id' extends keyof Fields
    ? unknown
    : { id: number });

  export type Filter =
    | { field: string; op: 'eq' | 'neq' | 'gt' | 'gte' | 'lt' | 'lte' | 'in' | 'contains' | 'starts_with'; value: Json }
    | { field: string; op: 'is_null' | 'is_not_null' }
    | { and: Filter[] }
    | { or: Filter[] }
    | { not: Filter };

  /** A filter, or the values that fields must equal. */
  export type Where<Fields> = Filter | Partial<Row<Fields>>;

  export interface Table<Fields> {
    get(id: number | string | null): Promise<Row<Fields> | null>;
    /** By `_id` unless `orderBy` says otherwise. Without a `limit`, more than 10,000 rows is an error. */
    list(query?: {
      where?: Where<Fields>;
      orderBy?: string | { field: string; descending?: boolean };
      limit?: number;
    }): Promise<Row<Fields>[]>;
    count(query?: { where?: Where<Fields> }): Promise<number>;
    insert(rows: Partial<Fields>[]): Promise<Row<Fields>[]>;
    insert(row: Partial<Fields>): Promise<Row<Fields>>;
    /** Throws if there is no such row. */
    update(id: number | string, patch: Partial<Fields>): Promise<Row<Fields>>;
    /** Whether there was such a row. */
    delete(id: number | string): Promise<boolean>;
  }

  /** A method's writes commit when it returns. A jewel's are thrown away. */
  export const db: { table<Fields = Record<string, any>>(name: string): Table<Fields> };

  export const auth: {
    /** The actor's name. A jewel's is `jewel:` and its method's id. */
    readonly userId: string;
    readonly isPerson: boolean;
    readonly roles: readonly string[];
    /** Whether the actor has any of these. */
    hasRole(...roles: string[]): boolean;
    requireUser(): string;
    /** Throws unless the actor has one of these. */
    requireRole(...roles: string[]): void;
  };

  export type Verdict = 'agree' | 'disagree' | 'skip';
  type Traces = string | readonly string[];

  export interface Proposal<Proposed> {
    /** `null` abstains. */
    input: Proposed | null;
    /** A few plain sentences that name the evidence. */
    reasoning: string;
    /** Shown to the reviewer above the proposal: the customer's message, the record. */
    context?: unknown;
    /** From 0 to 1. The gate of `auto_approve` learns how far to believe it. */
    confidence?: number;
    trace?: Traces;
  }

  export interface Grade {
    verdict: Verdict;
    notes?: string;
    trace?: Traces;
  }

  export interface JewelParts<Input, Subject, Proposed = Partial<Input>> {
    /** What identifies the work, and nothing of the decision. */
    subject(input: Input): Subject;
    /** `revision` is set when a reviewer has returned the `previous` proposal for changes. */
    propose(subject: Subject, revision?: { comment: string; previous: unknown }): Proposal<Proposed> | Promise<Proposal<Proposed>>;
    /** Deep equality, if left out. `proposed` is `null` after an abstention. */
    grade?(pair: { proposed: Partial<Input> | null; actual: Input }): Grade | Promise<Grade>;
  }

  export interface JewelRecord<Input, Subject> {
    v: 1;
    mode: 'shadow' | 'eval';
    subject: Subject | null;
    proposed: Partial<Input> | null;
    reasoning: string | null;
    actual: Input | null;
    verdict: Verdict | null;
    notes: string | null;
    error: { phase: 'subject' | 'propose'; message: string; stack: string } | null;
    startedAt: string;
    durationMs: number;
  }

  export interface Jewel<Input, Subject> extends JewelParts<Input, Subject> {
    (moment: { humanInput: Input } | { subject: Subject }): Promise<JewelRecord<Input, Subject>>;
    kind: 'jewel';
    method: ((input: Input) => unknown) | string;
  }

  /** `Proposed`, if it has no field that `Input` lacks. TypeScript does not look for those in what a function returns. */
  type Within<Proposed, Input> = Partial<Input> & { [Key in Exclude<keyof Proposed, keyof Input>]?: never };

  /** For a command or a caller-applied method, give its id, and give `subject`'s argument the input's type. */
  export function defineJewel<Input, Subject, const Proposed extends Within<Proposed, Input> = never>(
    method: ((input: Input) => unknown) | string,
    parts: JewelParts<Input, Subject, Proposed>,
  ): Jewel<Input, Subject>;

  interface ModelSettings {
    /** An entry under `[models]` in loupe.toml: `default`, if left out. */
    model?: string;
    temperature?: number;
    maxTokens?: number;
  }

  /** Throws an error whose `code` is `disabled` if the model is not set up. */
  export function runTask<Output = any>(
    task: ModelSettings & {
      prompt: string;
      input?: unknown;
      /** TypeScript methods, by id. Their parameters are `inputSchema`, the method's schema, or else its input's type. */
      tools?: readonly { appMethod: string; description?: string; inputSchema?: object }[];
      /** A JSON Schema. Without one, the output is text. */
      outputSchema?: object;
      /** 6, if left out. */
      maxTurns?: number;
    },
  ): Promise<{ output: Output; traceId: string }>;

  /** Whether loupe.toml has this entry under `[models]`: `default`, if left out. */
  export function hasModel(name?: string): boolean;

  export function generateText(
    request: ModelSettings & { system?: string } & ({ prompt: string } | { message: string }),
  ): Promise<{ content: string; traceId: string }>;

  export type Question = { review?: number } & (
    | { type: 'choice'; instructions: string; options: Record<string, string | null> }
    | { type: 'tags'; instructions: string; options: Record<string, string | null> }
    | { type: 'score'; instructions: string; levels: readonly string[] }
    | { type: 'check'; statement: string }
  );

  export interface Answer<Value> {
    type: Question['type'];
    /** A choice may also be `unsure`. */
    value: Value;
    confidence: number;
    status: 'auto' | 'review';
    probabilities: Record<string, number>;
  }

  type ValueOf<Asked> = Asked extends { type: 'check' } ? boolean : Asked extends { type: 'tags' } ? string[] : string;

  /** Asks the workspace's judge. The `agents` switch has to be on. */
  export function decide<Questions extends Record<string, Question>>(request: {
    state: string | object;
    questions: Questions;
    /** A judge under `[judges]`, in place of `[judge]`. */
    judge?: string;
  }): Promise<{
    decisionId: number;
    model: string;
    answers: { [Key in keyof Questions]: Answer<ValueOf<Questions[Key]>> };
  }>;

  export interface Item {
    id: number;
    methodId: string;
    status: string;
    subject: any;
    proposed: any;
    reasoning: string | null;
    context: any;
    proposedBy: string;
    proposedAt: string;
    expiresAt: string;
    final: any;
    output: any;
    /** Why the same work may have been done already, as after a restore. */
    warning?: string | null;
  }

  export interface Routed {
    outcome: 'disabled' | 'skipped' | 'recorded' | 'queued' | 'committed' | 'failed' | 'abstained' | 'pending';
    queueItemId: number | null;
    pairId: number | null;
    output: any;
    reason: string | null;
  }

  export const jewels: {
    /** Hands a moment to a method's jewel. In a method that writes, pass the promise to `waitUntil`. */
    propose(methodId: string, subject: unknown, options?: { idempotencyKey?: string | number }): Promise<Routed>;
    queue: {
      /** The pending items, oldest first. */
      list(query?: { methodId?: string; limit?: number; after?: string }): Promise<{
        items: Item[];
        total: number | null;
        next: string | null;
      }>;
      /** Only for a reviewer. It takes effect at once, apart from this method's own writes. */
      resolve(id: number | string, decision: { action: 'approve'; input?: unknown } | { action: 'dismiss'; reason?: string }): Promise<Item>;
    };
  };

  /** Lets work go on after the method has returned and committed. */
  export function waitUntil(work: Promise<unknown>): void;
}

declare module '@mindstudio-ai/agent' {
  import * as loupe from 'loupe';
  export * from 'loupe';
  export const mindstudio: Pick<typeof loupe, 'runTask' | 'generateText' | 'waitUntil' | 'jewels'>;
}

declare const console: Record<'log' | 'info' | 'warn' | 'error' | 'debug', (...values: unknown[]) => void>;
/** Only the variables that `env` lists in loupe.toml. */
declare const process: { env: Record<string, string | undefined> };

declare function setTimeout<Args extends unknown[]>(run: (...args: Args) => void, ms?: number, ...args: Args): number;
declare function setTimeout(resolve: (value: any) => void, ms?: number): number;
declare function setInterval<Args extends unknown[]>(run: (...args: Args) => void, ms?: number, ...args: Args): number;
declare function clearTimeout(id?: number): void;
declare function clearInterval(id?: number): void;

/** Text and JSON only. It is real in a jewel too: only the database is mirrored. */
declare function fetch(
  url: string,
  init?: { method?: string; headers?: Record<string, string> | [string, string][]; body?: string },
): Promise<{
  ok: boolean;
  status: number;
  statusText: string;
  url: string;
  headers: { get(name: string): string | null; has(name: string): boolean; entries(): [string, string][] };
  text(): Promise<string>;
  json(): Promise<any>;
}>;
