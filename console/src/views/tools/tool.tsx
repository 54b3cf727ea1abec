import { SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ToolList, ToolView } from '../../../../src/lib/contracts/tools.ts';
import { visible } from '../../lib/format.ts';
import { useProfile } from '../../lib/hooks.ts';
import { setParams } from '../../lib/router.ts';
import { t } from '../../lib/text.ts';
import { Segments } from '../../ui/controls.tsx';
import { Properties, Section } from '../../ui/layout.tsx';
import { Empty } from '../../ui/states.tsx';
import { Status } from '../../ui/status.tsx';
import { Code } from '../../ui/value.tsx';
import { CallForm } from './call-form.tsx';
import { Versions } from './versions.tsx';

export function healthOf({ health, breaker }: ToolView): string {
  return health === 'up' && breaker === 'half_open' ? breaker : health;
}

function Schemas({ input_schema, output_schema }: ToolView): ReactNode {
  return (
    <>
      <Section title={t('Input schema')}>
        <Code value={input_schema} />
      </Section>
      <Section title={t('Output schema')}>
        {output_schema ? <Code value={output_schema} /> : <p className="muted">{t('None')}</p>}
      </Section>
    </>
  );
}

export function Tool({ name, list, tab: asked }: { name: string; list: ToolList; tab?: string }): ReactNode {
  const { admin } = useProfile();
  const tool = list.tools.find((each) => each.name === name);
  if (!tool && !list.held?.some((each) => each.name === name)) return <Empty icon={SearchX} title={t('Not found')} />;
  const tabs: [string, string][] = [];
  if (tool) tabs.push(['try', t('Try it')], ['schemas', t('Schemas')]);
  if (admin) tabs.push(['versions', t('Versions')]);
  const [tab = ''] = tabs.find(([each]) => each === asked) ?? tabs[0] ?? [];

  return (
    <div className="sheet">
      <div className="title">
        <h2>{name}</h2>
        <Status of={tool ? healthOf(tool) : 'held'} />
      </div>
      {tool?.description && <p className="prose">{visible(tool.description)}</p>}
      {tool && (
        <Properties
          of={[
            [t('Title'), tool.title && visible(tool.title)],
            [t('Server'), tool.server],
            [t('Effect'), t(tool.effect)],
            [t('Safe to repeat'), t(tool.idempotent ? 'Yes' : 'No')],
            [t('Version'), <code>{tool.version}</code>],
          ]}
        />
      )}
      <div className="tabs">
        <Segments label={t('Show')} value={tab} options={tabs} onChange={(tab) => setParams({ tab })} />
      </div>
      {tool && tab === 'try' && <CallForm tool={tool} />}
      {tool && tab === 'schemas' && <Schemas {...tool} />}
      {tab === 'versions' && <Versions name={name} />}
    </div>
  );
}
