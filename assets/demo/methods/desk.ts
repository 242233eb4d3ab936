// What the desk's methods and jewels share.

import { auth, db, decide, hasModel, runTask, type Row } from 'loupe';
import listed from './topics.json';

export interface Ticket {
  text: string;
  topic: string | null;
  status: 'new' | 'routed' | 'merged' | 'answered';
  team: string | null;
  priority: string | null;
  customer: string;
  product: string;
  /** What the customer paid. */
  amount: number;
  repeats: number | null;
}

export const tickets = db.table<Ticket>('tickets');
export const replies = db.table<{ ticket: number; topic: string | null; product: string; body: string }>('replies');
export const topics: Record<string, { about: string; team: string; reply: string }> = listed;

export const NO_MODEL = 'No chat model is set up, so';

/** For a method: the ticket, if a reviewer may act on it while it has this status. */
export async function ticketIn(status: Ticket['status'], id: number): Promise<Row<Ticket>> {
  auth.requireRole('reviewer');
  const ticket = await tickets.get(id);
  if (!ticket) throw new Error(`There is no ticket ${id}.`);
  if (ticket.status !== status) throw new Error(`Ticket ${id} is ${ticket.status}, and no longer ${status}.`);
  return ticket;
}

/** The question is the `topic` column's own, so the judge answers with what reviewers have taught it there. */
export async function topicOf(ticket: Ticket): Promise<string> {
  if (ticket.topic) return ticket.topic;
  const options = Object.fromEntries(Object.entries(topics).map(([name, { about }]) => [name, about]));
  const topic = { type: 'choice', instructions: 'What is this ticket about?', options } as const;
  return (await decide({ state: ticket.text, questions: { topic } })).answers.topic.value;
}

/** `null` if no chat model is set up. */
export async function askModel<Output>(
  task: Omit<Parameters<typeof runTask>[0], 'outputSchema'>,
  properties: Record<keyof Output, object>,
): Promise<{ output: Output; traceId: string } | null> {
  if (!hasModel()) return null;
  return runTask<Output>({ ...task, outputSchema: { type: 'object', properties, required: Object.keys(properties) } });
}
