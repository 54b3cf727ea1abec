import { destination, type Logger, type LoggerOptions, pino, stdSerializers, stdTimeFunctions } from 'pino';
import type { Config } from '../../config/load.ts';
import { parseJson, stringifyJson } from '../../lib/json.ts';
import { Aliases } from './aliases.ts';
import { Masker } from './masker.ts';

/** A log line for a person at a terminal. */
function toTerminalLine(line: string): string {
  const { level, time, msg, err, ...rest } = parseJson(line) as {
    level: string;
    time: string;
    msg?: string;
    err?: { stack?: string };
  };
  const fields = Object.entries(rest).map(([name, value]) => ` ${name}=${stringifyJson(value)}`);
  const text = `${time.slice(11, 19)} ${level.padEnd(5)} ${msg ?? ''}${fields.join('')}${err?.stack ? `\n${err.stack}` : ''}`;
  return `${text.replace(/[^\P{Cc}\n]/gu, ' ')}\n`;
}

/** Logs to stderr, which leaves stdout to results and to MCP: JSON lines, or plain ones on a terminal. */
export function createLog(level = process.env.TASKWARD_LOG ?? 'info', hooks: LoggerOptions['hooks'] = {}): Logger {
  const options = {
    level,
    hooks,
    base: undefined,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  if (!process.stderr.isTTY) return pino(options, destination(2));
  return pino(options, {
    write: (line) => {
      process.stderr.write(toTerminalLine(line));
    },
  });
}

/** A secret shorter than this is not masked in logs, because it may well be an ordinary word. */
const SHORTEST_SECRET = 12;

/** Masks whatever is logged through it. It wraps any pino logger, so an embedder's own is covered too. */
export function maskedLog(log: Logger, current: () => Config): Logger {
  const mask = <T>(value: T): T => {
    const { masking, keys } = current();
    const masker = new Masker(masking, new Aliases().show);
    for (const { secret } of Object.values(keys))
      if (secret && secret.length >= SHORTEST_SECRET) masker.hide({ kind: 'credential', value: secret });
    return masker.learn(value).mask(value);
  };
  const maskFields = (fields: { err?: unknown }): object => {
    const { err } = fields;
    // The fields are copied through JSON, because those of an error may be circular.
    const plainFields = { ...fields, err: err instanceof Error ? stdSerializers.err(err) : err };
    return mask(parseJson(stringifyJson(plainFields)) as object);
  };
  return log.child({}, { formatters: { log: maskFields }, serializers: { msg: mask, err: (err: unknown) => err } });
}
