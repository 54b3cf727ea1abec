import type { ReactNode } from 'react';
import { NO_TASK } from '../../../../src/lib/contracts/outcomes.ts';
import type { PolicyIntent, PolicyScope } from '../../../../src/lib/contracts/policy.ts';
import { href } from '../../lib/router.ts';
import { t } from '../../lib/text.ts';
import { Properties, Section } from '../../ui/layout.tsx';
import { IntentGraph } from './intent-graph.tsx';
import { LimitUse } from './limit-use.tsx';
import { type Counted, GuardsText, RuleText } from './rule.tsx';
import './policy.css';

export const idOf = ({ task_type }: PolicyScope): string => task_type ?? NO_TASK;
export const titleOf = ({ task_type }: PolicyScope): string => task_type ?? t('Outside any task');

function ToolLinks({ tools }: { tools: string[] }): ReactNode {
  if (tools.length === 0) return <p className="muted">{t('No tools')}</p>;
  return (
    <p className="tool-links">
      {tools.map((name) => (
        <a key={name} className="chip" href={href('tools', name, { tab: 'policy' })}>
          {name}
        </a>
      ))}
    </p>
  );
}

function Card({ name, children }: { name: string; children: ReactNode }): ReactNode {
  return (
    <div className="card clause-card">
      <b className="mono">{name}</b>
      {children}
    </div>
  );
}

function Intent({ intent, counted }: { intent: PolicyIntent; counted: Counted }): ReactNode {
  const { name, description, tools, next, rule } = intent;
  return (
    <Card name={name}>
      {description && <p>{description}</p>}
      <ToolLinks tools={tools} />
      <small>{t('Next: {intents}', { intents: next ? next.join(', ') || t('None') : t('any intent') })}</small>
      {rule && <RuleText rule={rule} counted={counted} />}
    </Card>
  );
}

interface Props {
  scope: PolicyScope;
  since: string;
  /** Set if the scope holds only what applies to this tool. */
  tool?: string;
}

/** What applies in the tasks of one type, or outside any task. */
export function Scope({ scope, since, tool }: Props): ReactNode {
  const { task_type, subject, roles, overseers, tools, intents, rules, limits, guarded, untrusted } = scope;
  const calls: Counted = { list: 'calls', filters: { task_type: idOf(scope), tool, since } };
  const none = <p className="muted">{t('None')}</p>;
  return (
    <>
      <Properties
        of={[
          [t('Roles'), ['admin', ...roles].join(', ')],
          [t('Overseers'), overseers.join(', ')],
          [t('Subject'), subject && <code>{subject}</code>],
          [t('Needs an intent'), tool && task_type && t(tools.length > 0 ? 'No' : 'Yes')],
        ]}
      />
      {!tool && (
        <Section title={t(task_type ? 'Tools that are always open' : 'Tools that a role may call')}>
          <ToolLinks tools={tools} />
        </Section>
      )}
      {intents.length > 0 && (
        <Section title={t(tool ? 'Intents that open it' : 'Intents')}>
          {!tool && <IntentGraph {...scope} />}
          {intents.map((intent) => (
            <Intent
              key={intent.name}
              intent={intent}
              counted={{ list: 'tasks', filters: { task_type: idOf(scope) } }}
            />
          ))}
        </Section>
      )}
      {guarded.length > 0 && (
        <Section title={t('Guards')}>
          {guarded.map((each) => (
            <Card key={each.tool} name={each.tool}>
              <GuardsText {...each} counted={calls} />
            </Card>
          ))}
        </Section>
      )}
      <Section title={t('Rules')}>
        {rules.length === 0 && !untrusted && none}
        {untrusted && (
          <Card name={untrusted.name}>
            <p>{t('After untrusted content, a call that could send something to a new place needs a person.')}</p>
            <RuleText rule={untrusted} counted={calls} />
          </Card>
        )}
        {rules.map((rule, index) => (
          <Card key={index} name={rule.name}>
            <RuleText rule={rule} counted={calls} />
          </Card>
        ))}
      </Section>
      <Section title={t('Limits')}>
        {limits.length === 0 && none}
        {limits.map((limit) => (
          <Card key={limit.name} name={limit.name}>
            <LimitUse name={limit.name} />
            <RuleText rule={limit} counted={calls} />
          </Card>
        ))}
      </Section>
    </>
  );
}
