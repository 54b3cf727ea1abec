import { type ReactNode, useId, useMemo, useState } from 'react';
import { parseExactly } from '../../../src/lib/exact-numbers.ts';
import { isObject, type JsonObject, stringifyJson } from '../../../src/lib/json.ts';
import { type FieldError, Refusal, refuse } from '../../../src/lib/refusal.ts';
import { asText, visible } from '../lib/format.ts';
import { onEnter } from '../lib/shortcuts.ts';
import { t } from '../lib/text.ts';
import { Segments } from './controls.tsx';
import { type Entries, type Field, fieldsOf, typeOf, valueOf } from './form-values.ts';
import { Section } from './layout.tsx';
import { indented } from './value.tsx';

interface InputProps {
  field: Field;
  entries: Entries;
  errors: FieldError[];
  onChange: (path: string, text: string) => void;
}

function Input({ field, ...form }: InputProps): ReactNode {
  const id = useId();
  const { name, path, kind, required, schema, choices, fields } = field;
  if (kind === 'group')
    return (
      <fieldset>
        <legend>{visible(name)}</legend>
        {fields.map((inner) => (
          <Input key={inner.name} field={inner} {...form} />
        ))}
      </fieldset>
    );

  const error = form.errors.find((each) => `${each.path}.`.startsWith(`${path}.`));
  const example: unknown = schema.default ?? (Array.isArray(schema.examples) ? schema.examples[0] : schema.pattern);
  const shared = {
    id,
    value: form.entries.get(path) ?? '',
    onChange: ({ target }: { target: { value: string } }) => form.onChange(path, target.value),
    'aria-required': required,
    'aria-invalid': !!error,
    'aria-describedby': `${id}-note`,
  };
  const typed = {
    ...shared,
    spellCheck: false,
    placeholder: example === undefined ? (kind === 'json' ? 'JSON' : '') : asText(example),
  };
  return (
    <div className="field">
      <div>
        <label htmlFor={id} className="mono">
          {visible(name)}
        </label>
        <small>{[typeOf(schema), required && t('required')].filter(Boolean).join(' · ')}</small>
      </div>
      {kind === 'choice' ? (
        <select {...shared}>
          <option value="">–</option>
          {choices.map((choice, index) => (
            <option key={index} value={stringifyJson(choice)}>
              {asText(choice)}
            </option>
          ))}
        </select>
      ) : kind === 'number' ? (
        <input {...typed} inputMode="decimal" autoComplete="off" />
      ) : kind === 'json' ? (
        <textarea {...typed} className="mono" />
      ) : (
        <textarea {...typed} rows={1} onKeyDown={onEnter(({ form }) => form?.requestSubmit())} />
      )}
      <small id={`${id}-note`} data-tone={error && 'bad'}>
        {error?.message ?? (typeof schema.description === 'string' && visible(schema.description))}
      </small>
    </div>
  );
}

export function jsonIn(text: string): unknown {
  try {
    return parseExactly(text);
  } catch (cause) {
    if (cause instanceof Refusal) throw cause;
    throw new Error(t('This is not valid JSON.'), { cause });
  }
}

/**
 * A form built from an object's schema. `read` throws if an input cannot be parsed, and the gateway validates the rest.
 */
export function useSchemaForm(
  title: string,
  schema: JsonObject,
): { read(): JsonObject; inputs(error: Error | null): ReactNode } {
  const fields = useMemo(() => fieldsOf(schema), [schema]);
  const [entries, setEntries] = useState<Entries>(new Map());
  const [json, setJson] = useState<string>();

  const read = (): JsonObject => {
    const errors: FieldError[] = [];
    const value = json === undefined ? valueOf(fields, entries, errors) : jsonIn(json);
    if (errors.length > 0) throw refuse('invalid_request', t('Some fields cannot be read.'), { errors });
    if (!isObject(value)) throw new Error(t('This must be a JSON object.'));
    return value;
  };
  const mode = (
    <Segments
      label={t('Input mode')}
      value={json === undefined ? 'form' : 'json'}
      options={[
        ['form', t('Form')],
        ['json', 'JSON'],
      ]}
      onChange={(to) => setJson(to === 'json' ? (json ?? indented(valueOf(fields, entries, []))) : undefined)}
    />
  );
  const onChange = (path: string, text: string): void => setEntries(new Map(entries).set(path, text));
  const inputs = (error: Error | null): ReactNode => {
    const errors = (error instanceof Refusal && error.details.errors) || [];
    return (
      <Section title={title} aside={mode}>
        {json !== undefined ? (
          <textarea
            className="mono"
            aria-label={title}
            value={json}
            spellCheck={false}
            onChange={({ target }) => setJson(target.value)}
          />
        ) : fields.length > 0 ? (
          fields.map((field) => <Input key={field.name} {...{ field, entries, errors, onChange }} />)
        ) : (
          <p className="muted">{t('The schema names no fields.')}</p>
        )}
      </Section>
    );
  };
  return { read, inputs };
}
