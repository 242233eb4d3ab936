export interface Input {
  ticket: number;
  pay: boolean;
}

/** A real desk would call its payment provider here. */
export function refund({ ticket, pay }: Input): string {
  return pay ? `Ticket ${ticket} would be paid back` : `Nothing is paid for ticket ${ticket}`;
}
