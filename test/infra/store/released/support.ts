import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { withRuns } from '../../../services/runs/support.ts';
import { startModel } from '../../../support/model.ts';
import { startShop } from '../../../support/shop.ts';
import { embedTaskward, movableClock, project, ROOT } from '../../../support/taskward.ts';
import { addWorkflow, agentScript, desk, SECRET } from './desk.ts';

const read = (name) => readFileSync(new URL(name, import.meta.url));

/** A project whose store is as 0.1.0 left it. `start` opens it a minute later, whatever today's date is. */
export async function releasedProject(store) {
  const [shop, model] = await Promise.all([startShop(), startModel(agentScript)]);
  const config = desk(shop, model);
  const home = await project(config, { store, env: { TASKWARD_SECRET: SECRET } });
  addWorkflow(home.dir, ROOT);
  if (store === 'sqlite') home.write('data/store.db', gunzipSync(read('sqlite.db.gz')));
  else await home.sql(gunzipSync(read('postgres.sql.gz')).toString());
  const ids = JSON.parse(read('ids.json'))[store];
  const clock = movableClock(ids.leftAt + 60_000);
  return { shop, config, home, ids, clock, start: async () => withRuns(await embedTaskward(home, { clock })) };
}
