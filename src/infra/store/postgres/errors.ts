import pg from 'pg';
import { messageOf } from '../../../lib/errors.ts';
import { WITHIN_LIMIT } from '../limits/rows.ts';
import { StoreDown } from '../outage.ts';

const UNIQUE_VIOLATION = '23505';
const DEADLOCK = '40P01';
const PROTOCOL_VIOLATION = '08P01';
const NOT_AUTHORIZED = '28000';
const NO_PRIVILEGE = '42501';

/** The SQLSTATE codes and classes that tell of the server's state, whatever the query was. */
const SERVER_FAULTS = [
  '08', // The connection failed. A pooler reports its own errors in this class.
  '25006', // The server is read-only.
  '25P03', // The server ended a transaction that was idle,
  '25P04', // or one that was too long.
  '28', // The role may not sign in.
  '3D', // The database is gone.
  '40001', // The transaction could not be serialized.
  '40003', // It is not known whether the statement completed.
  NO_PRIVILEGE, // The role has lost a privilege.
  '53', // The disk, the memory or the connections have run out.
  '55', // A lock or an object is not available.
  '57', // The server is stopping, or cancelled the statement.
  '58', // Input or output failed.
  'XX', // Data is corrupt.
];

/** How an instance gets its schema where the URL cannot set it. */
export const OPTIONS_ADVICE =
  'A pooler does not pass on "options" from the URL or PGOPTIONS. Remove them, and set them on the role: alter role NAME set search_path = SCHEMA';

export const ESCAPE_ADVICE = 'In a user name or password, write # as %23, ? as %3F, / as %2F, @ as %40 and % as %25.';

/** Whether a query failed for the server or the connection. Only the server's own errors can blame the query. */
export function isServerFault(error: unknown): boolean {
  return !(error instanceof pg.DatabaseError) || SERVER_FAULTS.some((start) => error.code?.startsWith(start));
}

export function lacksPrivilege(error: unknown): error is pg.DatabaseError {
  return error instanceof pg.DatabaseError && error.code === NO_PRIVILEGE;
}

/** The statement that would give the role what it lacks. The server names the object only in its message. */
function grantFor({ message, severity }: pg.DatabaseError): string | undefined {
  const [, kind, name] = /(?:denied for|owner of) (database|schema|table) "?([^"]+)/.exec(message) ?? [];
  if (kind === 'schema') return `grant usage, create on schema "${name}" to ROLE`;
  if (kind === 'database') return `grant ${severity === 'FATAL' ? 'connect' : 'create'} on database "${name}" to ROLE`;
  // Migrations alter tables, which only their owner may.
  return kind && 'grant OWNER_OF_THE_TABLES to ROLE';
}

/** The error for a fault of the server. If the role lacks a privilege, it says which. */
export function serverFault(error: unknown): StoreDown {
  const grant = lacksPrivilege(error) && grantFor(error);
  return new StoreDown(error, grant ? `(the URL's role lacks a privilege). Have an administrator run: ${grant}` : '');
}

export function isConflict(error: unknown): boolean {
  if (!(error instanceof pg.DatabaseError)) return false;
  const { code, constraint } = error;
  return (
    code === UNIQUE_VIOLATION || code === DEADLOCK || constraint === 'runs_epoch_check' || constraint === WITHIN_LIMIT
  );
}

function hasNoTls(error: unknown): boolean {
  return messageOf(error) === 'The server does not support SSL connections';
}

/** Node gives a failed handshake a code, and a failure of the network the name of a system error, such as ECONNRESET. */
function isFailedHandshake(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return !(error instanceof pg.DatabaseError) && /^(ERR_(TLS|SSL)_|[^E])/.test(code ?? '');
}

/** Whether a connection that failed with TLS might succeed without it, or the other way round. */
export function dependsOnTls(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return error.code === NOT_AUTHORIZED || error.code === PROTOCOL_VIOLATION;
  return hasNoTls(error) || isFailedHandshake(error);
}

/** The error for a connection whose every attempt failed. It says what to set, where a setting would help. */
export function cannotConnect(errors: unknown[]): StoreDown {
  const cause = errors.find((error) => !hasNoTls(error)) ?? errors[0];
  if (isFailedHandshake(cause))
    return new StoreDown(
      cause,
      "(in the TLS handshake). Set sslrootcert in the URL to the file of the server's certificate authority, and use a host name that its certificate has.",
    );
  if (cause instanceof URIError || (cause as NodeJS.ErrnoException).code === 'ERR_INVALID_URL')
    return new StoreDown(cause, `(expected postgres://USER:PASSWORD@HOST:PORT/DATABASE). ${ESCAPE_ADVICE}`);
  const refusesOptions = messageOf(cause).startsWith('unsupported startup parameter');
  return refusesOptions ? new StoreDown(cause, `(from the pooler). ${OPTIONS_ADVICE}`) : serverFault(cause);
}
