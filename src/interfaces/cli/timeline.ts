import type { JournalEvent } from '../../core/state/events.ts';
import { textOf, toolCallsOf } from '../../infra/models/types.ts';
import type { AuditEvent, AuditPage } from '../../lib/contracts/audit.ts';
import { isObject, stringifyJson } from '../../lib/json.ts';
import type { ToolResult } from '../../lib/mcp/connection.ts';
import type { RefusalRecord } from '../../lib/refusal.ts';
import { oneLine, paint } from './output.ts';

function why({ code, message, errors = [] }: RefusalRecord): string {
  return `${code}: ${errors.map((error) => `${error.path} ${error.message}`).join('; ') || message}`;
}

function gist({ structuredContent, content }: ToolResult): string {
  if (structuredContent !== undefined) return stringifyJson(structuredContent);
  return content.map((block) => (typeof block.text === 'string' ? block.text : `[${block.type}]`)).join(' ');
}

export function summary({ type, data }: JournalEvent): string {
  switch (type) {
    case 'task.opened':
      return `${data.task_type} for ${data.user_id} ${stringifyJson(data.context)}`;
    case 'intent.declared':
      return `${data.intent} ${stringifyJson(data.params)}`;
    case 'intent.refused':
      return `${data.intent} ${why(data)}`;
    case 'call.started':
      return `${data.tool} ${stringifyJson(data.args)}`;
    case 'call.refused':
      return `${data.tool} ${why(data)}`;
    case 'call.finished':
      return `${data.tool} ${data.status}${data.uncertain ? ', but may have run,' : ''} in ${data.duration_ms} ms ${data.refusal ? why(data.refusal) : data.result ? gist(data.result) : ''}`;
    case 'call.joined':
      return `${data.tool} was not sent again: it got the answer of ${data.repeat_of}`;
    case 'call.undelivered':
    case 'call.delivered':
      return `${data.tool} ${data.tool_call_id}`;
    case 'call.settled':
      return `${data.tool} ${data.outcome} ${data.reason ?? ''}`;
    case 'output.extracted':
      return `${data._status} ${stringifyJson(data._status === 'complete' ? data.value : data._reasons)}`;
    case 'fact.read':
      return [data.tool, data.args && stringifyJson(data.args), data.failure].filter(Boolean).join(' ');
    case 'rule.observed':
      return `${data.rule} would ${data.would === 'refuse' ? 'refuse' : 'ask for approval'}: ${data.message}`;
    case 'approval.opened':
      return `${data.approval_id} ${data.tool} ${stringifyJson(data.args)}`;
    case 'approval.decided':
      return `${data.approval_id} ${data.decision} ${data.reason ?? ''}`;
    case 'run.queued':
      return `${data.run_id} ${data.message}`;
    case 'run.ended':
      return `${data.status} ${data.error ? why(data.error) : (data.reply ?? '')}`;
    case 'model.replied':
      return [textOf(data.message), ...toolCallsOf(data.message).map(({ name }) => `→ ${name}`)].join(' ');
    case 'node.failed':
      return `${data.node}, attempt ${data.attempt}: ${data.message}`;
    case 'resource.requested':
    case 'prompt.requested':
    case 'completion.requested':
    case 'subscription.requested':
      return `${data.uri ?? data.prompt} ${data.refusal ? why(data.refusal) : `from ${data.server} in ${data.duration_ms} ms`}`;
    default:
      return Object.keys(data).length > 0 ? stringifyJson(data) : '';
  }
}

function describe(event: AuditEvent, verified: boolean): string {
  if (verified && event.data === null) return '(erased)';
  // The data of a journal that was tampered with may have any shape.
  return verified && isObject(event.data) ? summary(event as unknown as JournalEvent) : stringifyJson(event.data);
}

/** A journal as a person reads it: one line an event, and whether the chain holds. */
export function timeline({ state_id, verified, problem, events }: AuditPage): string {
  const began = Date.parse(events[0]?.at ?? '');
  const widest = (text: (event: AuditEvent) => string): number =>
    events.reduce((most, event) => Math.max(most, text(event).length), 0);
  const [typeWidth, actorWidth] = [widest(({ type }) => type), widest(({ actor }) => actor)];
  const room = Math.max(60, (process.stdout.columns || 200) - typeWidth - actorWidth - 20);
  const lines = events.map((event) =>
    [
      String(event.seq).padStart(4),
      paint('dim', `+${((Date.parse(event.at) - began) / 1000).toFixed(3)}s`.padStart(9)),
      paint(event.type.endsWith('.refused') ? 'red' : 'cyan', oneLine(event.type, 40).padEnd(typeWidth)),
      paint('dim', oneLine(event.actor, 80).padEnd(actorWidth)),
      oneLine(describe(event, verified), room),
    ]
      .join('  ')
      .trimEnd(),
  );
  const verdict = verified
    ? paint('green', `The chain is verified: ${events.length} events.`)
    : paint('red', `The chain is broken: ${problem}.`);
  return [`${paint('bold', state_id)}  ${events[0]?.at ?? ''}`, ...lines, verdict].join('\n');
}
