import { readFileSync } from 'node:fs';
import { Agent, request } from 'undici';
import { expect, inject, onTestFinished } from 'vitest';
import { startModel } from '../support/model.ts';
import { freePort } from '../support/ports.ts';
import { helpDesk, startShop } from '../support/shop.ts';
import { ADMIN, embedTaskward } from '../support/taskward.ts';
import { deployed, serve, testWith } from './programs.ts';

/** Traefik on the Compose files, with only their addresses and paths changed. */
async function startTraefik(gateways) {
  const { dir, write } = gateways[0].project;
  const [web, secure] = [await freePort(), await freePort()];
  for (const name of ['traefik.yaml', 'routes.yaml']) {
    const text = readFileSync(deployed(`compose/traefik/${name}`), 'utf8')
      .replace(':80', `127.0.0.1:${web}`)
      .replace(':443', `127.0.0.1:${secure}`)
      .replaceAll('/etc/traefik', dir)
      .replace(/http:\/\/gateway-(\d):8700/g, (_, number) => gateways[number - 1].url);
    write(name, text);
  }
  serve('traefik', [`--configFile=${dir}/traefik.yaml`]);
  /** A client at a loopback address of its own. The certificate is Traefik's self-signed one. */
  const clientAt = (localAddress) => {
    const dispatcher = new Agent({ localAddress, connect: { rejectUnauthorized: false } });
    onTestFinished(() => dispatcher.destroy());
    const headers = { authorization: `Bearer ${ADMIN}`, 'content-type': 'application/json' };
    return (path, body) =>
      request(`https://127.0.0.1:${secure}${path}`, {
        dispatcher,
        headers,
        method: body ? 'POST' : 'GET',
        body: JSON.stringify(body),
      });
  };
  const first = clientAt('127.0.0.1');
  await expect.poll(async () => (await first('/healthz')).statusCode, { interval: 250 }).toBe(200);
  return { clientAt, plain: `http://127.0.0.1:${web}` };
}

testWith('traefik').skipIf(!inject('postgres'))(
  'Traefik shares requests out, limits each address, and holds no event back',
  async () => {
    const shop = await startShop();
    const model = await startModel([{ calls: [{ name: 'shop_note' }] }, 'Noted.']);
    const config = helpDesk(shop, { model: model.config, log_calls: true, free: { agent: { instructions: 'Help.' } } });
    const one = await embedTaskward(config, { store: 'postgres' });
    const two = await embedTaskward(one.project);
    const { clientAt, plain } = await startTraefik([one, two]);
    expect((await fetch(plain, { redirect: 'manual' })).headers.get('location')).toMatch(/^https:/);

    const ann = clientAt('127.0.0.2');
    const opening = { user_id: 'ann', task_type: 'free', initial_context: { order_id: 'A1' } };
    const { state_id } = await (await ann('/state', opening)).body.json();
    const served = () => [one, two].map(({ output }) => output().match(/A call succeeded/g)?.length ?? 0);
    const lookUp = async (client, order_id) =>
      expect((await client('/tool?name=shop_lookup', { state_id, params: { order_id } })).statusCode).toBe(200);
    for (const order_id of ['A', 'B', 'C', 'D']) await lookUp(ann, order_id);
    expect(served().sort()).toEqual([0, 4]);
    for (let host = 10; host < 250 && served().includes(0); host++)
      await lookUp(clientAt(`127.0.0.${host}`), `${host}`);
    expect(served()).not.toContain(0);

    const release = shop.hold('note');
    const { body } = await ann('/api/v1/chat', { state_id, message: 'Note it.', stream: true });
    let streamed = '';
    for await (const chunk of body) if ((streamed += chunk).includes('shop_note')) release();
    expect(streamed).toContain('Noted.');

    const [flood, began] = [clientAt('127.0.0.3'), performance.now()];
    const statuses = [];
    while (performance.now() - began < 2000) {
      const response = await flood('/livez');
      await response.body.dump();
      statuses.push(response.statusCode);
    }
    const passed = statuses.filter((status) => status === 200).length;
    expect(passed).toBeGreaterThan(20);
    expect(passed).toBeLessThanOrEqual(20 + (5 * (performance.now() - began)) / 1000 + 1);
    const burst = await Promise.all(Array.from({ length: 30 }, () => flood('/livez')));
    expect(burst.map(({ statusCode }) => statusCode)).toContain(429);
    expect((await clientAt('127.0.0.4')('/livez')).statusCode).toBe(200);
  },
);
