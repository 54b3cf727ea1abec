import { destination, type Logger, pino, stdTimeFunctions } from 'pino';
import { parseJson, stringifyJson } from './json.ts';

/** A log line for a person at a terminal. */
function plain(line: string): string {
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
export function createLog(level = process.env.TASKWARD_LOG ?? 'info'): Logger {
  const options = {
    level,
    base: undefined,
    timestamp: stdTimeFunctions.isoTime,
    formatters: { level: (label: string) => ({ level: label }) },
  };
  return pino(
    options,
    process.stderr.isTTY ? { write: (line) => void process.stderr.write(plain(line)) } : destination(2),
  );
}
