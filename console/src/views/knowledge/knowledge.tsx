import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { BookOpen } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Hit } from '../../../../src/lib/contracts/knowledge.ts';
import { api, useGet } from '../../lib/api.ts';
import { asText, count, gist, visible } from '../../lib/format.ts';
import { useProfile, useDebounced } from '../../lib/hooks.ts';
import { type ViewLocation, setParams } from '../../lib/router.ts';
import { t } from '../../lib/text.ts';
import { SearchBox, Select } from '../../ui/controls.tsx';
import { PageHead, Pager } from '../../ui/layout.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Empty, Loaded, NoMatch } from '../../ui/states.tsx';
import { When } from '../../ui/status.tsx';
import { Code } from '../../ui/value.tsx';
import './knowledge.css';

const PASSAGES = 10;

function Notices({ texts }: { texts: string[] }): ReactNode {
  return texts.map((text) => (
    <Notice key={text} tone="warn" banner>
      {text}
    </Notice>
  ));
}

function Passage({
  hit: { document_id, title, heading, text, score, metadata },
  best,
}: {
  hit: Hit;
  best: number;
}): ReactNode {
  return (
    <article className="passage" tabIndex={0} data-row>
      <div>
        <h2>{visible([...new Set([title || document_id, ...heading.split(' > ')])].filter(Boolean).join(' › '))}</h2>
        <span className="score" title={t('Scores compare within one search only.')}>
          <span>
            <i style={{ width: `${best > 0 ? Math.max(0, score / best) * 100 : 0}%` }} />
          </span>
          {score.toPrecision(3)}
        </span>
      </div>
      <Code value={text} />
      <p className="labels">
        <code>{document_id}</code>
        {Object.entries(metadata).map(([name, value]) => (
          <span key={name} className="chip">
            {name}: {asText(value)}
          </span>
        ))}
      </p>
    </article>
  );
}

function Results({ query, task_type }: { query: string; task_type?: string }): ReactNode {
  const found = useQuery({
    queryKey: ['search', query, task_type],
    queryFn: ({ signal }) =>
      api().request('POST /knowledge/search', { body: { query, task_type, top_k: PASSAGES }, signal }),
    placeholderData: keepPreviousData,
  });
  return (
    <Loaded query={found}>
      {({ results, notices }) => (
        <div className="scroll" aria-busy={found.isPlaceholderData}>
          <Notices texts={notices} />
          {results.length === 0 && <NoMatch clear={() => setParams({ query: '', task_type: '' })} />}
          {results.map((hit, index) => (
            <Passage key={index} hit={hit} best={results[0]?.score ?? 0} />
          ))}
        </div>
      )}
    </Loaded>
  );
}

function Documents({ after }: { after?: string }): ReactNode {
  const list = useGet('GET /knowledge', { query: { after }, every: 10_000 });
  return (
    <Loaded query={list}>
      {({ documents, next, problems, notices }) => (
        <div className="scroll" tabIndex={0}>
          <Notices texts={[...notices, ...problems.map(({ file, message }) => `${file}: ${message}`)]} />
          {documents.length === 0 ? (
            <Empty icon={BookOpen} title={t('No documents yet')}>
              <p>{t('Name a folder in taskward.yaml, and its files become searchable here and in prompts.')}</p>
              <code className="command">{'knowledge: { paths: [./policies] }'}</code>
            </Empty>
          ) : (
            <table className="table">
              <thead>
                <tr>
                  <th>{t('Document')}</th>
                  <th className="optional">{t('Id')}</th>
                  <th className="optional">{t('Metadata')}</th>
                  <th className="number">{t('Passages')}</th>
                  <th className="number">{t('Updated')}</th>
                </tr>
              </thead>
              <tbody>
                {documents.map(({ id, title, metadata, passages, updated_at }) => (
                  <tr key={id}>
                    <td className="share">{visible(title || id)}</td>
                    <td className="share mono muted optional">{id}</td>
                    <td className="share muted optional">{gist(metadata)}</td>
                    <td className="number">{count(passages)}</td>
                    <td className="number muted">
                      <When at={updated_at} />
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
          )}
          <Pager next={next} />
        </div>
      )}
    </Loaded>
  );
}

export function Knowledge({ params: { query = '', task_type, after } }: ViewLocation): ReactNode {
  const { task_types } = useProfile();
  const searchText = useDebounced(query.trim(), 200);
  return (
    <>
      <PageHead title={t('Knowledge')} />
      <div className="toolbar knowledge">
        <SearchBox label={t('Ask as a customer would')} value={query} onChange={(query) => setParams({ query })} />
        <Select
          label={t('Task type')}
          value={task_type ?? ''}
          options={[['', t('Any type')], ...task_types.map(({ name }): [string, string] => [name, name])]}
          onChange={(task_type) => setParams({ task_type })}
        />
      </div>
      {searchText ? <Results query={searchText} task_type={task_type} /> : <Documents after={after} />}
    </>
  );
}
