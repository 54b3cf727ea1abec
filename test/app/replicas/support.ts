import { describe, inject } from 'vitest';
import { helpDesk, startShop } from '../../support/shop.ts';
import { embedTaskward, project } from '../../support/taskward.ts';

export const describeReplicas = describe.skipIf(!inject('postgres'));

/** Two gateways on one PostgreSQL, in front of the shop. */
export async function twoGateways(settings) {
  const shop = await startShop();
  const home = await project(helpDesk(shop, settings), { store: 'postgres' });
  const [one, two] = await Promise.all([embedTaskward(home), embedTaskward(home)]);
  return { shop, home, one, two };
}
