// Fault reports with known answers, made from a seed, and the schema and fallback rules that go with them.
import fc from 'fast-check';
import type { Fallbacks } from '../src/lib/output/index.ts';

export const SCHEMA = {
  type: 'object',
  properties: {
    asset_id: { type: 'string', pattern: '^[A-Z]{2,4}-\\d{2,4}$', description: 'The asset tag' },
    room: { type: 'integer', minimum: 1, description: 'The room number' },
    priority: { type: 'string', enum: ['normal', 'low', 'urgent'] },
    reporter: { type: 'string', minLength: 1, description: 'Who reported it' },
    summary: { type: 'string', minLength: 1, description: 'What is wrong' },
  },
  required: ['asset_id', 'room', 'priority', 'reporter', 'summary'],
};

/** Plain rules, as an operator would first write them. Some of the wordings below get past them. */
export const FALLBACKS: Fallbacks = {
  asset_id: [{ pattern: '\\b[A-Z]{2,4}-\\d{2,4}\\b', from: 'input' }, { cel: 'task.context.asset_id' }],
  room: [{ pattern: '(?i)(?:room|rm\\.?|office) ?#?(\\d+)', from: 'input' }, { cel: 'task.context.desk_room' }],
  priority: [
    { pattern: '(?i)no rush|not urgent|low priority', from: 'input', value: 'low' },
    { pattern: '(?i)urgent|asap|right away', from: 'input', value: 'urgent' },
    { default: 'normal' },
  ],
  reporter: { cel: 'task.context.name' },
  summary: { cel: 'input' },
};

const FAULTS = [
  ['PRN', 'printer', 'jams on every second page'],
  ['PRN', 'printer', 'shows "Load tray 2" although the tray is full'],
  ['MON', 'monitor', 'flickers, the 27" one'],
  ['AC', 'air conditioner', 'drips water onto the floor'],
  ['PC', 'desktop', "won't start and beeps three times"],
  ['PC', 'desktop', 'cannot open C:\\Users\\Public\\reports'],
  ['PROJ', 'projector', 'turns itself off after 10 minutes'],
  ['LOCK', 'door reader', 'rejects every badge'],
  ['SCN', 'scanner', 'stops with error {E42}'],
] as const;
const URGENCY = [
  ['urgent', 'This is urgent.'],
  ['urgent', 'Please come ASAP!'],
  ['urgent', 'Nobody can work until it is fixed, top priority.'],
  ['normal', 'Normal priority.'],
  ['normal', ''],
  ['low', 'No rush.'],
  ['low', 'Low priority, next week is fine.'],
] as const;
const NAMES = ['Amara Okoye', 'Li Wei', "Sean O'Neill", 'Marta Kowalska', 'Diego Ruiz', 'Priya Nair', 'Tom Berg'];

export interface Report {
  input: string;
  task: { context: Record<string, string | number> };
  /** `summary` has no one right value, and is not scored. */
  truth: Record<string, string | number>;
}

export function reports(count: number): Report[] {
  const draws = fc.tuple(
    fc.constantFrom(...FAULTS),
    fc.constantFrom(...URGENCY),
    fc.constantFrom(...NAMES),
    fc.integer({ min: 10, max: 999 }),
    fc.integer({ min: 101, max: 620 }),
    fc.nat(4),
  );
  return fc
    .sample(fc.noBias(draws), { seed: 5, numRuns: count })
    .map(([[tag, device, fault], [priority, urgency], name, number, room, form]) => {
      const id = `${tag}-${number}`;
      const wordings = [
        `Hi, this is ${name}. The ${device} ${id} in room ${room} ${fault}. ${urgency}`,
        `From: ${name}\nSubject: ${id}\n\nOur ${device} (Rm ${room}) ${fault}. ${urgency}`,
        `${name} called about office ${room}: the ${device} ${fault}. ${urgency} Its tag is ${id}.`,
        `${urgency} ${device} ${id} ${fault}, we are in ${room}. Thanks, ${name}`,
        `Room #${room}, asset ${id}. The ${device} ${fault}. ${urgency} - ${name}`,
      ];
      return {
        input: (wordings[form] ?? '').trim(),
        // What the help desk has on file for the caller, which is the right room only half the time.
        task: { context: { name, desk_room: number % 2 ? room : room + 1, asset_id: `PC-${room}` } },
        truth: { asset_id: id, room, priority, reporter: name },
      };
    });
}
