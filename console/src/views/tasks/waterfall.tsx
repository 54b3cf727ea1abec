import { useVirtualizer } from '@tanstack/react-virtual';
import { type KeyboardEvent, type ReactNode, useEffect, useMemo, useRef } from 'react';
import { scaleOf } from '../../journal/scale.ts';
import { StepLine } from '../../journal/step-line.tsx';
import type { Step } from '../../journal/steps.ts';
import { t } from '../../lib/text.ts';

const ROW_HEIGHT = 32;
const MOVES = new Map(
  Object.entries({ ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: 20, PageUp: -20, End: Infinity, Home: -Infinity }),
);

interface Props {
  all: Step[];
  shown: Step[];
  selected?: Step;
  onSelect: (step: Step) => void;
}

function Bar({ step: { start, end, status }, scale }: { step: Step; scale: (at: number) => number }): ReactNode {
  const from = scale(start);
  const to = end !== undefined ? scale(end) : status === 'running' || status === 'waiting' ? 1 : from;
  return (
    <span className="track">
      <i style={{ left: `${from * 100}%`, width: `${(to - from) * 100}%` }} />
    </span>
  );
}

/** Only the rows in view are drawn, so that a long journal is as quick as a short one. */
export function Waterfall({ all, shown, selected, onSelect }: Props): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const scale = useMemo(() => scaleOf(all), [all]);
  const rows = useVirtualizer({
    count: shown.length,
    getScrollElement: () => box.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 10,
  });
  const index = selected ? shown.indexOf(selected) : -1;
  useEffect(() => {
    if (index >= 0) rows.scrollToIndex(index);
  }, [rows, index]);

  const move = (event: KeyboardEvent): void => {
    const by = MOVES.get(event.key);
    if (!by || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    onSelect(shown[Math.max(0, Math.min(shown.length - 1, index + by))] as Step);
  };
  const drawn = rows.getVirtualItems();
  return (
    <div
      ref={box}
      className="waterfall"
      role="listbox"
      tabIndex={0}
      aria-label={t('Steps')}
      aria-activedescendant={drawn.some((row) => row.index === index) ? `step-${index}` : undefined}
      onKeyDown={move}
      data-row
    >
      <div style={{ height: rows.getTotalSize() }}>
        {drawn.map(({ index: row, start }) => {
          const step = shown[row] as Step;
          return (
            <div
              key={step.seq}
              id={`step-${row}`}
              role="option"
              aria-selected={row === index}
              aria-posinset={row + 1}
              aria-setsize={shown.length}
              style={{ top: start, height: ROW_HEIGHT }}
              onClick={() => onSelect(step)}
            >
              <StepLine step={step}>
                <Bar step={step} scale={scale} />
              </StepLine>
            </div>
          );
        })}
      </div>
    </div>
  );
}
