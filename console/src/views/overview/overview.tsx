import { ChartColumn } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Overview as Report, OverviewRequest } from '../../../../src/lib/contracts/console.ts';
import { useGet } from '../../lib/api.ts';
import { count, duration } from '../../lib/format.ts';
import { href, type ViewLocation, setParams } from '../../lib/router.ts';
import { t } from '../../lib/text.ts';
import { Segments } from '../../ui/controls.tsx';
import { PageHead } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { Status, When } from '../../ui/status.tsx';
import { Chart } from './chart.tsx';
import './overview.css';

const STATUS_OF = { refusal: 'refused', failure: 'failed', fallback: 'degraded' };

function Charts({ overview }: { overview: Report }): ReactNode {
  const { calls, failures, refusals, fallbacks } = overview.total;
  const share = (part: number, whole: number): string | undefined =>
    part > 0 ? `${count((100 * part) / whole)}%` : undefined;
  const counts = { overview, format: count };
  const latency = [
    { figure: 'p95_ms', label: 'p95' },
    { figure: 'p50_ms', label: 'p50' },
  ] as const;
  return (
    <div className="charts">
      <Chart {...counts} title={t('Calls')} tone="busy" series={[{ figure: 'calls' }]} />
      <Chart overview={overview} format={duration} title={t('Latency')} tone="busy" series={[...latency]} />
      <Chart
        {...counts}
        title={t('Failures')}
        tone="bad"
        series={[{ figure: 'failures' }]}
        note={share(failures, calls)}
      />
      <Chart
        {...counts}
        title={t('Refusals')}
        tone="plain"
        series={[{ figure: 'refusals' }]}
        note={share(refusals, calls + refusals)}
      />
      <Chart
        {...counts}
        title={t('Fallbacks')}
        tone="warn"
        series={[{ figure: 'fallbacks' }]}
        note={share(fallbacks, calls)}
      />
    </div>
  );
}

function Card({ title, rows, children }: { title: string; rows: unknown[]; children: ReactNode }): ReactNode {
  return (
    <section className="card">
      <h2>{title}</h2>
      {rows.length > 0 ? <table className="table">{children}</table> : <p className="aside">{t('None')}</p>}
    </section>
  );
}

function Tables({ tools, causes, problems }: Report): ReactNode {
  const cell = (value: number, more = ''): ReactNode => (
    <td className={`number ${more} ${value ? '' : 'muted'}`}>{count(value)}</td>
  );
  return (
    <div className="reports">
      <Card title={t('Worst tools')} rows={tools}>
        <thead>
          <tr>
            <th>{t('Tool')}</th>
            <th className="number">{t('Calls')}</th>
            <th className="number">{t('Failures')}</th>
            <th className="number optional">{t('Fallbacks')}</th>
            <th className="number optional">{t('Refusals')}</th>
            <th className="number">p95</th>
          </tr>
        </thead>
        <tbody>
          {tools.map(({ tool, calls, failures, fallbacks, refusals, p95_ms }) => (
            <tr key={tool}>
              <td className="wide">
                <a href={href('tools', tool)} data-row>
                  {tool}
                </a>
              </td>
              {cell(calls)}
              {cell(failures)}
              {cell(fallbacks, 'optional')}
              {cell(refusals, 'optional')}
              <td className="number">{duration(p95_ms)}</td>
            </tr>
          ))}
        </tbody>
      </Card>
      <Card title={t('Why calls were refused')} rows={causes}>
        <thead>
          <tr>
            <th>{t('Rule or code')}</th>
            <th className="number">{t('Refusals')}</th>
          </tr>
        </thead>
        <tbody>
          {causes.map(({ cause, refusals }) => (
            <tr key={cause}>
              <td className="wide mono">{cause}</td>
              {cell(refusals)}
            </tr>
          ))}
        </tbody>
      </Card>
      <Card title={t('Latest problems')} rows={problems}>
        <tbody>
          {problems.map(({ audit_id, seq, at, tool, kind, cause }) => (
            <tr key={`${audit_id} ${seq}`}>
              <td>
                <Status of={STATUS_OF[kind]} />
              </td>
              <td>
                <a href={href('tasks', audit_id, { event: seq })} data-row>
                  {tool || t('An unknown tool')}
                </a>
              </td>
              <td className="wide mono muted optional">{cause}</td>
              <td className="number muted">
                <When at={at} />
              </td>
            </tr>
          ))}
        </tbody>
      </Card>
    </div>
  );
}

export function Overview({ params: { range = 'hour' } }: ViewLocation): ReactNode {
  const report = useGet('GET /overview', { query: { range } as OverviewRequest, every: 5000, keepPrevious: true });
  return (
    <>
      <PageHead title={t('Overview')}>
        <Segments
          label={t('Period')}
          value={range}
          options={[
            ['hour', t('Last hour')],
            ['day', t('Last 24 hours')],
          ]}
          onChange={(range) => setParams({ range })}
        />
      </PageHead>
      <Loaded query={report}>
        {(overview) =>
          overview.total.calls + overview.total.refusals > 0 ? (
            <div className="scroll overview">
              <Charts overview={overview} />
              <Tables {...overview} />
            </div>
          ) : (
            <Empty icon={ChartColumn} title={t('No calls in this period')}>
              <p>{t('Calls, failures, latency, refusals and fallbacks are charted here as they happen.')}</p>
              <a className="button" href={href('tools')}>
                {t('Try a tool')}
              </a>
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
