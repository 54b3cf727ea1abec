/**
 * What the prose around a value says of it. A cue can only settle which of several values is meant, or rule one out.
 * Where cues are lacking or disagree, the values are compared instead, and what differs is missing.
 */

const any = (...sources: string[]): RegExp => new RegExp(sources.join('|'), 'giu');
const words = (list: string): string => `(?<![\\p{Script=Latin}\\d])(?:${list})(?![\\p{Script=Latin}\\d])`;

/** How much prose is looked at, on either side of a value. */
const REACH = 600;

const SPECIMEN = 'examples?|samples?|templates?|formats?|schemas?|structure|shape|layout|pattern';
/** "In the format of your example" says how the answer is written, and not that it is an example. */
const MANNER = any(
  words(
    `(?:follow(?:s|ing)|based on|per|using|match(?:es|ing)|fit(?:s|ting)|like|as in|in|into|from|with|after|to|against|unlike) (?:the|your|that|this|a|an|valid|json)(?: [\\w'-]+){0,3} (?:${SPECIMEN})(?: of (?:the|your) example)?`,
  ),
  '(?:按照?|根据|依照|依据|仿照|参照|符合|遵循|以)[^，。：:\\n]{0,10}(?:示例|例子|样例|模板|格式|结构)',
);
const EXAMPLE = any(
  words(
    'examples?(?![.@]\\w)|e\\.g\\.|for instance|(?:a|the|your|this) sample(?= ?(?:[:,]|is|was|you|looks))|sample (?:output|response|reply|answer|json|object|record)|sample(?=\\W*$)|templates?(?=\\W*$| (?:is|was|you|looks))|placeholders?(?=\\W*$| values)|dummy|fictional|made-up|hypothetical(?:ly)?|illustrat\\w+|(?:would|might|could|should|will) look (?:something )?like|such as(?=\\W*$)|beispiel|exemple|ejemplo|exemplo|esempio',
  ),
  '示例|例子|样例|范例|例如|比如|举例|示意|形如|模板(?=[是为如]|[^\\p{L}]*$)|例えば|例[:：]|예시|пример',
);
/** Labels of something that is shown for comparison. They count only just before the value. */
const BYSTANDER = new RegExp(
  any(
    words(
      `(?:${SPECIMEN}|input|request|draft|attempt|original|previous(?:ly)?|earlier|old|existing|before|reference|comparison|context|you (?:gave|sent|provided|showed)(?: me)?|last (?:time|week|month))(?: (?:one|version|record|value|ticket|order|object|data|json|entry))?(?: (?:is|was|were|read|looks|looked|like|this|as follows|you (?:gave|sent|provided)))*`,
    ),
    words('instead of|rather than|not|never|avoid|(?:wrong|incorrect|invalid|bad) (?:one|version|answer|output)'),
    '(?:格式|结构|输入|草稿|初稿|原始|原来|原先|之前|此前|上次|旧|参考|而不是|而非|不要)[^，。：:\\n]{0,6}',
  ).source.replace(/^.*$/su, '(?:$&)[^\\p{L}\\p{N}]*$'),
  'iu',
);
const ANSWER = any(
  words(
    'final|actual|real|(?:my|the|your) (?:answer|result|output|response|extraction)|(?:answer|result|output|response)(?=\\W*$)|(?:for|in) (?:your|this) (?:case|request|one|\\w+(?=\\W*$))|yours|mine|extracted|filled[ -](?:in|out)|endgültige?s?|antwort|réponse|respuesta',
  ),
  '最终|实际|正式|真实|真正|结果|答案|本次|这次|本单|回答|最終|최종',
);
const CORRECTION = any(
  words(
    "sorry|apolog\\w+|oops|whoops|wait(?=\\s*[,.!:—–-])|hold on|hang on|actually|on second thoughts?|on reflection|scratch that|strike that|disregard|ignore (?:that|the (?:above|previous|first))|correct(?:ed|ion|ing)|correct (?:one|version|answer|json|object|output|value)|revis(?:ed|ion|ing)|amended|updated|fix(?:ed|ing)|mistakes?|typo|my (?:bad|error)|made an error|mis(?:read|counted|calculated|typed|spoke|took|stated|understood)|I (?:meant|forgot|missed|overlooked|mixed|swapped|got)|should (?:be|read|have)|(?:is|was|are|were|'s) (?:wrong|incorrect|not right|off)|(?:isn't|wasn't) (?:right|correct)|let me (?:fix|correct|redo|try|re\\w+|start)|(?:try|trying|start|starting) (?:again|over)|re-?(?:checked|checking|reading|calculated|calculating)|use this|this (?:one )?instead|instead(?=\\W*$)|korrektur|korrigiert\\w*|entschuldigung|corrig\\p{L}+|désolé|pardon|perdón|corrección|corregid[oa]|correção",
  ),
  '抱歉|对不起|不好意思|等等[，,！!]|等一下|不对|有误|[写算看弄搞填记]错|错了|笔误|更正|修正|纠正|订正|改正|改为|改成|修改后|更新后|应该是|应为|正确的|重新|作废|为准|訂正|すみません|수정|исправ',
);
const ALTERNATIVE = any(
  words(
    'alternative(?:ly)?|option|either|otherwise|or(?=\\W*$|,)|if|unless|in case|depending|another|other|second(?! thought)|next|also|additionally|would|could|might',
  ),
  '或者|或是|也可以|另一|另外|其他|第[二三]|方案|如果|假如|若|否则|备选',
);
/** The start of a sentence that takes back what came before it. */
const RETRACTION = any(
  "(?:^|[.!?\\n`])[\\s*_(]*(?:(?:sorry|no|hmm+|actually|wait|but)[,.!—–\\s-]+)*(?:oops|whoops|wait\\s*[,.!—–-]|hold on|correction\\b|corrected\\s*:|scratch that|(?:please )?(?:ignore|disregard) (?:that|this|the above)|I made (?:a mistake|an error)|let me (?:fix|correct|redo|recalculate|try again)|(?:that|this|the above)(?: one| answer)?(?: is| was|'s| would be) (?:wrong|incorrect|not right|a mistake))",
  '(?:sorry|actually|apologies)[,.!][^.\\n]{0,80}(?:should (?:be|have|read)|(?:is|was) (?:wrong|incorrect)|I meant|, not )',
  '(?:^|[。！\\n`，])\\s*(?:等等[，！]|不对[，。！]|更正[:：一如]|(?:我|刚才)+[^，。\\n]{0,8}错了|(?:上面|以上|上述)(?:(?![如若])[^，。\\n]){0,6}(?:有误|错了|作废))',
);
const WAS_EXAMPLE =
  /^[\s`*(（]*(?:(?:(?:that|this|the above|above|which|it)\s+)?(?:is|was)\s+(?:(?:just|only|merely|an?|the|your)\s+)+(?:example|sample|template|placeholder|illustration)|(?:would be|is) (?:wrong|invalid|incorrect)|(?:以上|上面|这)?[只仅]?[是为](?:一?个)?(?:示例|例子|样例|模板))/i;
const SECOND_THOUGHTS = any(
  words('but|however|wait|hmm+|maybe|let me|not sure|need to'),
  '不过|但|可是|等等|再[算想看]',
);

function lastIndexOf(cue: RegExp, text: string): number {
  return [...text.matchAll(cue)].at(-1)?.index ?? -1;
}

function has(cue: RegExp, text: string): boolean {
  return text.search(cue) >= 0;
}

function withoutMarkup(prose: string): string {
  return prose.replace(/(?:`{3,}|~{3,})\w*|<\/|[*_#>`<]/g, ' ').trim();
}

/**
 * - `example`: never the answer.
 * - `bystander`: shown for comparison; the answer only if there is no other.
 * - `replacement`: stands in for all that came before it.
 */
export type Role = 'example' | 'bystander' | 'replacement' | 'plain';

export function roleOf(before: string, after: string): Role {
  if (WAS_EXAMPLE.test(after.slice(0, REACH))) return 'example';
  if (!/\p{L}/u.test(before.replace('```json', ''))) return 'plain';
  const lead = withoutMarkup(before.slice(-REACH)).replace(MANNER, ' ');
  const sentences = lead.split(/(?<!e\.g)[.!?]\s+|[。！？]|\n\s*\n/).filter((sentence) => /\p{L}/u.test(sentence));
  const label = sentences.at(-1) ?? '';
  const corrects = has(CORRECTION, lead);
  const [example, alternative] = [lastIndexOf(EXAMPLE, label), lastIndexOf(ALTERNATIVE, label)];
  const answer = Math.max(lastIndexOf(ANSWER, label), lastIndexOf(CORRECTION, label));

  // "Example output:" is one label, and "That was the example, here is the output:" two.
  const sameClause = !/[,;:，；：\n]|here|now|but/i.test(label.slice(example, answer));
  if (example >= 0 && (example > answer || sameClause))
    return corrects && example > answer && /\bnot\b|是示例|copied|echoed|repeated/i.test(label) ? 'plain' : 'example';
  if (BYSTANDER.test(label.slice(-80))) return corrects || answer >= 0 ? 'plain' : 'bystander';
  if (alternative >= 0 && (alternative > answer || !has(CORRECTION, label))) return 'plain';
  return corrects || answer >= 0 ? 'replacement' : 'plain';
}

/** Whether the prose after a value says that it is wrong. */
export function retracts(after: string): boolean {
  return after.length > 4 && has(RETRACTION, after.slice(0, REACH));
}

/** Whether a value is a draft in the middle of thinking aloud. It matters where the reply was cut off before it ended. */
export function isDraft(before: string, after: string): boolean {
  return /\S/.test(before) && /^[^\n]*\S/.test(after.slice(0, REACH)) && has(SECOND_THOUGHTS, after.slice(0, REACH));
}
