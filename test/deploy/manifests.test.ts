import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { loadConfig, parseConfig } from '../../src/config/load.ts';
import { tempDir } from '../support/taskward.ts';
import { deployed, readYaml, run, testWith } from './programs.ts';

testWith('helm')('the chart renders 2 gateways and 3 runners, with a config that Taskward takes', async () => {
  const values = ['--set', 'image=taskward:1,ingress.host=taskward.example.com,monitoring.enabled=true'];
  await run('helm', ['lint', '--strict', deployed('helm'), ...values]);
  await expect(run('helm', ['template', deployed('helm')])).rejects.toThrow(/Set `i/);
  const { stdout } = await run('helm', ['template', 'desk', deployed('helm'), ...values]);
  const objects = parseAllDocuments(stdout).map((document) => document.toJS());
  const ofKind = (wanted) => objects.filter(({ kind }) => kind === wanted).map(({ spec, data }) => spec ?? data);
  const selected = (labels) =>
    ofKind('Deployment')
      .filter(({ template }) =>
        Object.entries(labels).every(([name, value]) => template.metadata.labels[name] === value),
      )
      .map(({ replicas, template }) => `${replicas} ${template.spec.containers[0].args.at(-1)}`);

  expect(selected(ofKind('PodMonitor')[0].selector.matchLabels)).toEqual(['2 gateway', '3 runner']);
  expect(selected(ofKind('Service')[0].selector)).toEqual(['2 gateway']);
  expect(ofKind('PodDisruptionBudget').map(({ selector }) => selected(selector.matchLabels))).toEqual([
    ['2 gateway'],
    ['3 runner'],
  ]);
  expect(ofKind('Middleware')).toEqual([readYaml('compose/traefik/routes.yaml').http.middlewares['each-address']]);
  expect(ofKind('PrometheusRule')).toEqual([readYaml('helm/monitoring/alerts.yaml')]);
  const files = Object.assign({}, ...ofKind('ConfigMap'));
  expect(JSON.parse(files['taskward.json']).uid).toBe('taskward');
  const env = { DATABASE_URL: 'postgres://db/taskward', ADMIN_KEY: 'a', METRICS_KEY: 'b' };
  expect(Object.keys(parseConfig('taskward.yaml', files['taskward.yaml'], env).keys)).toEqual(['admin', 'prometheus']);
});

testWith('docker-compose')('Compose takes its file, and gives the replicas all that their config reads', async () => {
  const dir = tempDir();
  cpSync(deployed('compose'), dir, { recursive: true });
  writeFileSync(join(dir, '.env'), 'POSTGRES_PASSWORD=p\nTASKWARD_SECRET=s\nADMIN_KEY=a\nMETRICS_KEY=m\n');
  const { services } = JSON.parse((await run('docker-compose', ['config', '--format', 'json'], { cwd: dir })).stdout);
  expect(services.runner.deploy.replicas).toBe(3);
  for (const name of ['gateway-1', 'gateway-2', 'runner']) {
    const { store } = await loadConfig(join(dir, 'config/taskward.yaml'), services[name].environment);
    expect(store).toBe('postgres://taskward:p@postgres/taskward');
  }
});

testWith('promtool')('each alert fires just past its threshold, and not just short of it', async () => {
  expect((await run('promtool', ['test', 'rules', deployed('helm/monitoring/alerts.test.yaml')])).stdout).toContain(
    'SUCCESS',
  );
});
