import { expect } from 'vitest';
import { stringify } from 'yaml';
import { freePort } from '../support/ports.ts';
import { startShop } from '../support/shop.ts';
import { embedTaskward } from '../support/taskward.ts';
import { deployed, readYaml, serve, testWith } from './programs.ts';

testWith('prometheus')('Prometheus scrapes a gateway, and the alerts and panels ask only for what it has', async () => {
  const { keys, roles } = readYaml('compose/config/taskward.yaml');
  const taskward = await embedTaskward(
    { keys: { prometheus: keys.prometheus }, roles, servers: { shop: { url: (await startShop()).url } } },
    { env: { METRICS_KEY: 'scrape' }, files: { key: 'scrape' } },
  );
  await taskward.call('shop_lookup', { order_id: 'A1' });
  const { dir, write } = taskward.project;
  const { job_name } = readYaml('compose/prometheus.yaml').scrape_configs[0];
  const job = {
    job_name,
    authorization: { credentials_file: 'key' },
    static_configs: [{ targets: [new URL(taskward.url).host] }],
  };
  const rule_files = [deployed('helm/monitoring/alerts.yaml')];
  write('prometheus.yaml', stringify({ global: { scrape_interval: '1s' }, rule_files, scrape_configs: [job] }));
  const address = `127.0.0.1:${await freePort()}`;
  serve('prometheus', [
    `--config.file=${dir}/prometheus.yaml`,
    `--storage.tsdb.path=${dir}/tsdb`,
    `--web.listen-address=${address}`,
  ]);
  const ask = async (query) => (await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)).json();

  await expect
    .poll(async () => (await ask('taskward_calls_total{outcome="success"}')).data.result, { timeout: 30_000 })
    .toMatchObject([{ metric: { job: 'taskward', tool: 'shop_lookup' }, value: [expect.any(Number), '1'] }]);
  const { text } = await taskward.get('/metrics');
  const { panels } = readYaml('helm/monitoring/dashboard.json');
  const { rules } = readYaml('helm/monitoring/alerts.yaml').groups[0];
  for (const { expr } of [...rules, ...panels.flatMap(({ targets }) => targets)]) {
    expect(await ask(expr.replaceAll('$__rate_interval', '1m'))).toMatchObject({ status: 'success' });
    for (const name of expr.match(/\b(taskward|nodejs|process)_\w+/g))
      expect(text).toContain(`# TYPE ${name.replace(/_bucket$/, '')} `);
  }
});
