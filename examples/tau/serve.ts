// Serves the airline or the retail example on the day that its data was made for:
// TAU_DATA=/path/to/tau npx tsx examples/tau/serve.ts airline
import { join } from 'node:path';
import { createGateway } from '../../src/app/gateway.ts';
import { loadConfig } from '../../src/config/load.ts';
import { listen } from '../../src/interfaces/api/listen.ts';
import { policyClock } from './clock.ts';

const config = await loadConfig(
  join(import.meta.dirname, '..', process.argv[2] ?? 'airline', 'taskward.yaml'),
  process.env,
);
const gateway = await createGateway({ config, clock: policyClock() });
const listener = await listen(gateway, { port: 8700 });
console.log(`Serving on ${listener.url}. The admin key is in ${gateway.access.adminKey?.file}.`);
process.once('SIGINT', () => void listener.close().then(() => gateway.close()));
