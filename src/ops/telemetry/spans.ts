import type { SpanOptions, Tracer } from '../../core/calls/tracing.ts';
import type { Cause, JournalEvent } from '../../core/state/events.ts';

/** Emits a span for an event after the fact. That suits work that passes no trace context on to a server. */
export function traceEvent(tracer: Tracer, event: JournalEvent, cause: Cause): void {
  const { type, data, journalId, seq, traceId } = event;
  const parent = traceId === cause.traceId ? cause : event;
  const emit = (name: string, options: Partial<SpanOptions>, failure?: string): void => {
    const attributes = { 'taskward.state_id': journalId, 'taskward.seq': seq, ...options.attributes };
    tracer.start(name, parent, { kind: 'internal', ...options, attributes }).end({}, failure);
  };
  if (type === 'call.refused' || type === 'intent.refused') emit(type, {}, data.code);
  else if (type === 'intent.declared') emit(type, { attributes: { 'taskward.intent': data.intent } });
  else if (type === 'approval.opened') emit(type, { attributes: { 'gen_ai.tool.name': data.tool } });
  else if (type === 'output.extracted') emit(type, { attributes: { 'taskward.outcome': data._status } });
  else if (type === 'run.ended') emit(type, { attributes: { 'taskward.outcome': data.status } }, data.error?.code);
  else if (type === 'model.replied') {
    const attributes = {
      'gen_ai.operation.name': 'chat',
      'gen_ai.usage.input_tokens': data.usage.input_tokens,
      'gen_ai.usage.output_tokens': data.usage.output_tokens,
    };
    emit('chat', { kind: 'client', attributes, agoMs: data.duration_ms });
  }
}
