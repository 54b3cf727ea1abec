import type { Attributes } from '@opentelemetry/api';
import type { Cause, Ending, EventData, JournalEvent } from '../journal/events.ts';

export interface SpanOptions {
  kind: 'server' | 'client' | 'internal';
  attributes: Attributes;
  /** For work that is already over: how long ago it began. */
  agoMs?: number;
}

export interface Span {
  /** Makes what is sent with it a child of this span. */
  traceparent: string;
  /** `failure` is a code, never a message, which may hold personal data. */
  end(attributes?: Attributes, failure?: string): void;
}

export interface Tracer {
  /** The span is in the trace of `cause`, and so in the one that the journal names. */
  start(name: string, cause: Cause, options: SpanOptions): Span;
  /** Sends the spans that are left. */
  close(): Promise<void>;
}

/** The span of one sending of a call. Names follow OpenTelemetry's conventions for tools where it has any. */
export function traceCall(
  tracer: Tracer,
  cause: Cause,
  journalId: string,
  start: EventData['call.started'],
): { traceparent: string; end(ending: Ending): void } {
  const span = tracer.start(`execute_tool ${start.tool}`, cause, {
    kind: 'client',
    attributes: {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': start.tool,
      'taskward.state_id': journalId,
      'taskward.server': start.server,
      'taskward.effect': start.effect,
    },
  });
  return {
    traceparent: span.traceparent,
    end: ({ status, attempts, refusal }) =>
      span.end(
        { 'taskward.outcome': status, 'taskward.attempts': attempts },
        status === 'success' ? undefined : (refusal?.code ?? 'tool_error'),
      ),
  };
}

/** Makes a span of an event whose work passes no trace on, and so can be told once it is over. */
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
