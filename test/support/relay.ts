import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** A TCP relay in front of a database on loopback, which a test can cut. */
export async function startRelay(databaseUrl) {
  const url = new URL(databaseUrl);
  const sockets = new Set();
  const relay = {
    url: '',
    down: false,
    /** Where new connections go. Those that are open stay where they are. */
    port: Number(url.port),
    /** Set to a text: the next statement that holds it reaches the database, but its answer is lost. */
    loseAnswerTo: undefined,
    cut() {
      relay.down = true;
      for (const socket of sockets) socket.destroy();
    },
  };
  const server = createServer((near) => {
    if (relay.down) return void near.destroy();
    const far = connect(relay.port, url.hostname);
    let deaf = false;
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(socket.on('error', () => {}).on('close', () => (sockets.delete(socket), other.destroy())));
    }
    near.on('data', (bytes) => {
      if (relay.loseAnswerTo && bytes.includes(relay.loseAnswerTo)) [deaf, relay.loseAnswerTo] = [true, undefined];
      far.write(bytes);
    });
    // PostgreSQL sends ReadyForQuery, the message Z of length 5, once the statement is committed.
    far.on('data', (bytes) => (deaf ? bytes.includes('Z\0\0\0\x05') && near.destroy() : near.write(bytes)));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => (relay.cut(), void server.close()));
  relay.url = Object.assign(new URL(url), { port: server.address().port }).href;
  return relay;
}
