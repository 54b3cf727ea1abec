import type { Logger } from 'pino';
import type { Tracer } from '../../core/calls/tracing.ts';

/** A tracer if OpenTelemetry's variables ask for one. Only then is its SDK loaded. */
export async function startTracing(env: NodeJS.ProcessEnv, log: Logger): Promise<Tracer | undefined> {
  const { OTEL_TRACES_EXPORTER: exporter, OTEL_SDK_DISABLED: disabled } = env;
  const asked = exporter || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  if (!asked || exporter === 'none' || disabled?.toLowerCase() === 'true') return;
  const protocol = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL || 'http/protobuf';
  if ((!exporter || exporter === 'otlp') && (protocol === 'http/protobuf' || protocol === 'http/json'))
    return (await import('./otlp.ts')).otlpTracer(protocol, log);
  // A cluster may set these for all its pods, and that is no reason to refuse calls.
  log.warn(
    `No traces are sent: Taskward exports otlp over http/protobuf or http/json, not ${exporter || 'otlp'} over ${protocol}.`,
  );
}
