import type { FastifyInstance } from 'fastify';
import type { Gateway } from '../gateway.ts';

/** Open to anyone, so they tell states and counts, never names or causes. */
export function addProbes(app: FastifyInstance, { store, servers, config }: Gateway): void {
  app.get('/livez', () => ({ status: 'ok' }));
  app.get('/healthz', async (_request, reply) => {
    const storeIsUp = await store.check().then(
      () => true,
      () => false,
    );
    const states = servers.all().map(({ health }) => health.state);
    const status = !storeIsUp ? 'store_unavailable' : states.includes('connecting') ? 'starting' : 'ok';
    reply.code(status === 'ok' ? 200 : 503);
    const up = states.filter((state) => state === 'up').length;
    return { status, servers: { up, down: states.length - up }, config: config.rejected ? 'edit_rejected' : 'ok' };
  });
}
