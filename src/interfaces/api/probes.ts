import type { FastifyInstance } from 'fastify';
import type { Gateway } from '../../app/gateway.ts';
import { admission } from './admission.ts';

/** All that a runner serves. The probes are open to anyone, so they tell states and counts, never names or causes. */
export function addProbes(app: FastifyInstance, gateway: Gateway): void {
  const { store, servers, config, metrics } = gateway;
  // Prometheus asks each replica by its address, so the host is not checked. A rebinding page has no key to send.
  if (metrics)
    app.get('/metrics', { onRequest: admission(gateway) }, async ({ caller }, reply) => {
      const text = await metrics.scrape(caller);
      return reply.type(metrics.contentType).send(text);
    });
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
