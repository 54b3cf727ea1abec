import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import type { LoginLink } from '../../lib/contracts/logins.ts';
import { pause } from '../../lib/delays.ts';
import { stringifyJson } from '../../lib/json.ts';
import { outboundFetch } from '../../lib/network/fetch.ts';
import { printable } from '../../lib/untrusted-text.ts';
import type { HttpClient } from '../client/http-client.ts';
import { asClient, type ClientOptions } from './options.ts';
import { counted } from './output.ts';
import { toPort } from './serve.ts';

const POLL_MS = 200;

interface LoginOptions extends ClientOptions {
  user?: string;
  port?: number;
}

/** Hands the gateway the address that a browser on another machine was sent to, and could not reach. */
async function passOn(client: HttpClient, line: string): Promise<void> {
  const pasted = URL.parse(line.trim());
  const response =
    pasted?.searchParams.has('state') &&
    (await outboundFetch(`${client.url}/oauth/callback${pasted.search}`).catch(() => {}));
  if (response) await response.body?.cancel();
  if (!response || response.status === 404)
    console.error('That is not the address at which this sign-in ended. Paste the whole of it.');
}

async function sharedEnded(client: HttpClient, id: string): Promise<void> {
  for (;;) {
    const { status, error } = await client.request('GET /logins/{id}', { id });
    if (status === 'failed') throw new Error(error);
    if (status === 'signed_in') return;
    await pause(POLL_MS);
  }
}

/** A user's sign-in ends when it has been confirmed, with a code that is typed here or in some other way. */
async function userEnded(client: HttpClient, server: string, user_id: string, failure: () => unknown): Promise<void> {
  const signedInAt = async (): Promise<unknown> => {
    const { logins } = await client.request('GET /logins', { query: { user_id } });
    return logins.find((each) => each.server === server)?.signed_in_at;
  };
  for (const before = await signedInAt(); (await signedInAt()) === before; await pause(POLL_MS))
    if (failure()) throw failure();
}

function instructions(server: string, { url, id }: LoginLink): string {
  const next = id
    ? 'If that browser is on another machine, it ends at an address that does not load. Paste that address here.'
    : 'If the last page shows a code, enter it here.';
  return `Open this link in a browser to sign in to ${printable(server)}:\n\n  ${url}\n\n${next}`;
}

async function login(server: string, options: LoginOptions): Promise<void> {
  const { withGateway } = await import('./connect.ts');
  const { user: user_id, json } = options;
  await withGateway(options, async (client) => {
    const body = { user_id, gateway_url: client.url };
    const link = await client.request('POST /servers/{id}/login', { id: server, body });
    let failure: unknown;
    const confirm = (code: string): Promise<unknown> =>
      client.request('POST /logins/confirm', { body: { code, user_id } }).catch((error: unknown) => (failure = error));
    const input = createInterface({ input: process.stdin }).on('line', (line) => {
      if (line.trim()) void (link.id ? passOn(client, line) : confirm(line.trim()));
    });
    try {
      const ended = link.id ? sharedEnded(client, link.id) : userEnded(client, server, user_id ?? '', () => failure);
      console.log(json ? stringifyJson(link) : instructions(server, link));
      await ended;
    } finally {
      input.close();
      process.stdin.destroy();
    }
    console.log(json ? stringifyJson({ server, status: 'signed_in' }) : printable(`Signed in to ${server}.`));
  });
}

async function logout(server: string, options: LoginOptions & { all?: boolean }): Promise<void> {
  const { withGateway } = await import('./connect.ts');
  const { user: user_id, all, json } = options;
  await withGateway(options, async (client) => {
    const { ended } = await client.request('DELETE /servers/{id}/login', { id: server, query: { user_id, all } });
    const done = all ? `Ended ${counted(ended, 'sign-in')} to ${server}.` : `Signed out of ${server}.`;
    console.log(
      json ? stringifyJson({ server, ended }) : printable(ended > 0 ? done : `There was no sign-in to ${server}.`),
    );
  });
}

export function addLogin(program: Command): void {
  asClient(program.command('login'))
    .description('sign in to a server that asks for it, with a browser on this or any other machine')
    .argument('<server>')
    .option('--user <user_id>', 'whose sign-in it is, for a server with `login: per_user`')
    .option('--port <number>', 'the port that the browser returns to, if Taskward is not running', toPort)
    .addHelpText('after', '\nExample:\n  taskward login tracker')
    .action(login);
  asClient(program.command('logout'))
    .description('end a sign-in to a server, and revoke its tokens')
    .argument('<server>')
    .option('--user <user_id>', 'whose sign-in to end, for a server with `login: per_user`')
    .option('--all', "end every user's")
    .addHelpText('after', '\nExamples:\n  taskward logout tracker\n  taskward logout tracker --user u-1042')
    .action(logout);
}
