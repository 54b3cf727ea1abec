import { z } from 'zod';
import { approvalKind } from './approvals.ts';
import {
  idempotencyKey,
  identifier,
  jsonObject,
  nextPage,
  pageSize,
  refusalRecord,
  timestamp,
  usage,
} from './common.ts';
import { type ContractGroup, named } from './contract.ts';

export const runStatus = z.enum(['queued', 'running', 'waiting', 'completed', 'failed', 'cancelled']);
export type RunStatus = z.output<typeof runStatus>;

const MAX_MESSAGE_LENGTH = 1_000_000;

const waits = z.boolean().default(true).describe('False answers at once, with 202.');

const chatRequest = z
  .strictObject({
    message: z.string().max(MAX_MESSAGE_LENGTH).regex(/\S/, 'expected some text'),
    state_id: identifier.optional().describe('The task to go on in.'),
    task_type: identifier.optional().describe('With user_id, opens a task.'),
    user_id: identifier.optional(),
    initial_context: jsonObject.optional(),
    stream: z.boolean().default(false).describe('Answers with server-sent events.'),
    wait: waits,
  })
  .superRefine((request, context) => {
    const problem = (path: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [path], message });
    if (request.state_id === undefined) {
      for (const field of ['task_type', 'user_id'] as const)
        if (request[field] === undefined) problem(field, 'required, unless there is a state_id');
    } else if (request.initial_context) problem('initial_context', 'does not go with state_id');
  });

const resumeRequest = z
  .strictObject({
    value: z.unknown().optional().describe('What `interrupt` returns.'),
    interrupt_id: identifier.optional().describe('Which one is answered, if there are several.'),
    wait: waits,
  })
  .refine(({ value }) => value !== undefined, { path: ['value'], message: 'required' });

const runsRequest = z.strictObject({
  state_id: identifier.optional(),
  status: runStatus.optional(),
  one_per_task: z.stringbool().optional().describe("Lists only each task's run under way, or else its latest."),
  after: identifier.optional(),
  limit: pageSize(1000).default(100),
});

const historyRequest = z.strictObject({
  before: identifier.optional().describe('The `next` of the page before.'),
  limit: pageSize(100).default(20),
});

export type ChatRequest = z.output<typeof chatRequest>;
export type ResumeRequest = z.output<typeof resumeRequest>;
export type RunsRequest = z.output<typeof runsRequest>;
export type HistoryRequest = z.output<typeof historyRequest>;

const runSummary = z.object({ state_id: z.string(), run_id: z.string(), status: runStatus, created_at: timestamp });
export type RunSummary = z.output<typeof runSummary>;

const listedRun = named(
  'RunSummary',
  runSummary.extend({ task_type: z.string().nullable(), user_id: z.string().nullable() }),
);
export type ListedRun = z.output<typeof listedRun>;

const runList = named('RunList', z.object({ runs: z.array(listedRun), next: nextPage }));
export type RunList = z.output<typeof runList>;

const run = named(
  'Run',
  runSummary.extend({
    reply: z.string().optional(),
    output: z.unknown().optional(),
    error: refusalRecord.optional(),
    approvals: z
      .array(z.object({ id: z.string(), kind: approvalKind, tool: z.string() }))
      .optional()
      .describe('While it waits: what a person must decide.'),
    interrupts: z
      .array(z.object({ id: z.string(), value: z.unknown().optional(), response_schema: jsonObject.optional() }))
      .optional()
      .describe('While it waits: what must be answered.'),
    logins: z
      .array(z.object({ server: z.string(), url: z.string().optional() }))
      .optional()
      .describe("While it waits: the servers to sign in to, each with its user's link unless the sign-in is shared."),
    steps: z.int().describe('How many replies it has had from a model.'),
    usage,
    retries: z.record(z.string(), z.int()).describe('By node.'),
    errors: z.array(z.object({ node: z.string(), attempt: z.int(), message: z.string(), at: timestamp })),
    ended_at: timestamp.nullable(),
  }),
);
export type RunView = z.output<typeof run>;

const runState = z.object({ event: z.literal('run'), data: run }).describe('The run as it stands.');

const token = z
  .object({ event: z.literal('token'), data: z.object({ text: z.string() }) })
  .describe("Part of a model's reply.");

const journalEvent = z
  .object({ event: z.templateLiteral([z.string(), '.', z.string()]), id: z.int(), data: jsonObject })
  .describe('A journal event, such as `call.started`, with its `seq` as `id`.');

const runMessage = named(
  'RunMessage',
  z.union([named('RunStateMessage', runState), named('TokenMessage', token), named('JournalMessage', journalEvent)]),
);
export type RunMessage = z.output<typeof runMessage>;

const snapshot = named(
  'GraphState',
  z.object({
    checkpoint_id: z.string(),
    at: timestamp,
    step: z.int().optional(),
    values: jsonObject,
    next: z.array(z.string()).describe('The nodes that were to run next.'),
  }),
);
export type RunSnapshot = z.output<typeof snapshot>;

const runHistory = named(
  'RunHistory',
  z.object({
    states: z.array(snapshot),
    next: z.string().optional().describe('The `before` of the next page, if there is one.'),
  }),
);
export type RunHistory = z.output<typeof runHistory>;

const eventId = z.coerce.number().int().min(0).optional();
const lastEventId = eventId.describe('The id of the last event that was received.');

const statuses = { 200: 'The run has ended, or waits for a person.', 202: 'The run as it stands, without waiting.' };

export const runContracts = {
  'POST /api/v1/chat': {
    operationId: 'chat',
    summary: "Send a message to a task type's agent or workflow",
    headers: { 'Idempotency-Key': idempotencyKey, 'Last-Event-ID': lastEventId },
    body: chatRequest,
    response: run,
    events: runMessage,
    statuses,
  },
  'GET /runs': {
    operationId: 'listRuns',
    summary: 'List runs, newest first',
    query: runsRequest,
    response: runList,
  },
  'GET /runs/{id}': {
    operationId: 'getRun',
    summary: 'Read a run',
    response: run,
  },
  'GET /runs/{id}/events': {
    operationId: 'followRun',
    summary: 'Follow a run as server-sent events',
    headers: { 'Last-Event-ID': lastEventId },
    query: z.strictObject({
      after: eventId.describe('The id of the last event that was received. `Last-Event-ID` does the same.'),
      until: z.enum(['waiting', 'ended']).default('waiting').describe('Whether the stream ends when the run waits.'),
    }),
    events: runMessage,
  },
  'GET /runs/{id}/history': {
    operationId: 'getRunHistory',
    summary: "Read a run's state after each step, newest first",
    query: historyRequest,
    response: runHistory,
  },
  'POST /runs/{id}/resume': {
    operationId: 'resumeRun',
    summary: 'Answer an interrupt',
    body: resumeRequest,
    response: run,
    statuses,
  },
  'POST /runs/{id}/cancel': {
    operationId: 'cancelRun',
    summary: 'Cancel a run',
    response: run,
  },
} satisfies ContractGroup;
