import { type AST, RegExpParser } from '@eslint-community/regexpp';

const CHARACTERS = [
  ...'A0a-_ .@/:',
  ...Array.from({ length: 94 }, (_, index) => String.fromCharCode(33 + index)),
  '中',
];
const LONGEST = 200;

function sampleOf(node: AST.Node): string {
  switch (node.type) {
    case 'Pattern':
    case 'Group':
    case 'CapturingGroup':
      return node.alternatives[0]?.elements.map(sampleOf).join('').slice(0, LONGEST) ?? '';
    case 'Quantifier':
      return sampleOf(node.element).repeat(Math.min(LONGEST, node.max, node.min && Math.max(node.min, 3)));
    case 'Character':
      return String.fromCodePoint(node.value);
    case 'CharacterClass':
    case 'CharacterSet': {
      const set = new RegExp(node.raw, 'u');
      return CHARACTERS.find((char) => set.test(char)) ?? '';
    }
    default:
      return '';
  }
}

/** Text that is likely to match a pattern. Lookarounds are passed over, so the caller checks it. */
export function patternSample(source: string): string | undefined {
  try {
    return sampleOf(new RegExpParser().parsePattern(source, 0, source.length, { unicode: true }));
  } catch {
    return undefined;
  }
}
