// A yes/no gate. "No" is a decision like "yes"; not knowing is an abstention.

import { defineJewel } from 'loupe';
import { NO_MODEL, askModel, tickets } from './desk';

const LIMIT = 100;

export default defineJewel('refund', {
  subject: ({ ticket }: { ticket: number; pay: boolean }) => ({ ticket }),

  propose: async ({ ticket }) => {
    const row = await tickets.get(ticket);
    if (!row) return { input: null, reasoning: 'There is no such ticket.' };
    const context = { customer: row.text, paid: row.amount };
    if (row.amount >= LIMIT) {
      return { input: { ticket, pay: false }, reasoning: `${row.amount} is over the desk's limit of ${LIMIT}.`, context };
    }

    const asked = await askModel<{ why: string; pay: boolean }>(
      { prompt: 'You run the support desk of a shop. Pay the money back if the customer was charged wrongly.', input: context },
      { why: { type: 'string' }, pay: { type: 'boolean' } },
    );
    const reasoning = asked?.output.why ?? `${NO_MODEL} this goes by the amount: ${row.amount} is under the limit of ${LIMIT}.`;
    return { input: { ticket, pay: asked?.output.pay ?? true }, reasoning, context, trace: asked?.traceId };
  },
});
