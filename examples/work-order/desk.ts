// A help desk as local tools: manuals from a folder, and tickets in a file.
import { randomUUID } from 'node:crypto';
import { appendFile, mkdir, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { LocalTool } from 'taskward';
import { z } from 'zod';

const manuals = join(import.meta.dirname, 'manuals');
const data = join(import.meta.dirname, '.taskward');

export const manual: LocalTool = {
  description: "Fetch a device's service manual.",
  effect: 'read',
  input: z.object({ model: z.string() }),
  async run({ model }) {
    const wanted = `${String(model).toLowerCase().replace(/\s+/g, '-')}.md`;
    if (!(await readdir(manuals)).includes(wanted)) throw new Error(`There is no manual for ${String(model)}.`);
    return { text: await readFile(join(manuals, wanted), 'utf8') };
  },
};

const Ticket = z.object({ model: z.string(), report: z.string(), steps: z.array(z.string()).min(1) });

export const create_ticket: LocalTool<typeof Ticket> = {
  description: 'Open a repair ticket.',
  input: Ticket,
  async run(ticket, { userId }) {
    const ticket_id = `WO-${randomUUID().slice(0, 8).toUpperCase()}`;
    await mkdir(data, { recursive: true });
    await appendFile(join(data, 'tickets.jsonl'), `${JSON.stringify({ ticket_id, user_id: userId, ...ticket })}\n`);
    return { ticket_id };
  },
};
