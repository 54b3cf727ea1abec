import { Scale } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Policy as Answer, PolicyRequest } from '../../../../src/lib/contracts/policy.ts';
import { useGet } from '../../lib/api.ts';
import { count } from '../../lib/format.ts';
import { href, type ViewLocation } from '../../lib/router.ts';
import { t } from '../../lib/text.ts';
import { Item, PageHead, Split } from '../../ui/layout.tsx';
import { Empty, Loaded } from '../../ui/states.tsx';
import { IndexingNotice } from '../lists/filters.tsx';
import { RangeChoice } from '../overview/range.tsx';
import { idOf, Scope, titleOf } from './scope.tsx';

const REFRESH_MS = 10_000;

function Detail({ scopes, since, id }: Answer & { id: string }): ReactNode {
  const scope = scopes.find((each) => idOf(each) === id);
  if (!scope) return <Empty icon={Scale} title={t('Not found')} />;
  return (
    <div className="sheet">
      <div className="title">
        <h2>{titleOf(scope)}</h2>
        <a className="button" href={href('calls', undefined, { task_type: id })}>
          {t('Its calls')}
        </a>
      </div>
      {scope.description && <p className="prose">{scope.description}</p>}
      <Scope scope={scope} since={since} />
    </div>
  );
}

export function Policy({ id, params }: ViewLocation): ReactNode {
  const { range = 'day' } = params;
  const policy = useGet('GET /policy', { query: { range } as PolicyRequest, every: REFRESH_MS, keepPrevious: true });
  const list = ({ scopes }: Answer): ReactNode => (
    <div className="scroll">
      {scopes.map((scope) => (
        <Item key={idOf(scope)} id={idOf(scope)} params={params}>
          <b>{titleOf(scope)}</b>
          <span className="line">
            {t('Intents {intents} · Rules {rules} · Limits {limits}', {
              intents: count(scope.intents.length),
              rules: count(scope.rules.length),
              limits: count(scope.limits.length),
            })}
          </span>
        </Item>
      ))}
    </div>
  );
  return (
    <>
      <PageHead title={t('Policy')}>
        <RangeChoice value={range} />
      </PageHead>
      <IndexingNotice of={policy.data} />
      <Loaded query={policy}>
        {(answer) =>
          answer.scopes[0] ? (
            <Split list={list(answer)} first={idOf(answer.scopes[0])}>
              {id && <Detail {...answer} id={id} />}
            </Split>
          ) : (
            <Empty icon={Scale} title={t('Your role oversees no task type')} />
          )
        }
      </Loaded>
    </>
  );
}

/** What applies to one tool, wherever it can be called. */
export function ToolPolicy({ tool }: { tool: string }): ReactNode {
  const policy = useGet('GET /policy', { query: { tool }, every: REFRESH_MS });
  return (
    <Loaded query={policy}>
      {({ scopes, since }) => (
        <>
          <small>
            {t(
              scopes.length > 0
                ? 'Objections are counted over the last 24 hours.'
                : 'No task type that you oversee has this tool.',
            )}
          </small>
          {scopes.map((scope) => (
            <section key={idOf(scope)} className="stack scope">
              <h3>
                <a href={href('policy', idOf(scope))}>{titleOf(scope)}</a>
              </h3>
              <Scope scope={scope} since={since} tool={tool} />
            </section>
          ))}
        </>
      )}
    </Loaded>
  );
}
