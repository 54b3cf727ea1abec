// The wordings by which prose says what a value is: English and Chinese, and the commonest of a few other languages.

/** Matches any of the phrases. One in Latin letters must stand as whole words. */
function anyOf(latin: string[], others: string[] = []): RegExp {
  const edge = '[a-zß-ÿ\\d]';
  return new RegExp([`(?<!${edge})(?:${latin.join('|')})(?!${edge})`, ...others].join('|'), 'gi');
}

const FORM = '(?:examples?|samples?|templates?|formats?|schemas?|structure|shape|layout|pattern)';
/** The end of a label. */
const END = '(?=[\\s:：.。()（）"\',，—-]*$)';

/** "In the format of your example" says how the answer is written, and not that it is an example. */
export const MANNER = anyOf(
  [
    `(?:follow(?:s|ing)|based on|per|using|match(?:es|ing)|fit(?:s|ting)|(?:un)?like|in|into|from|with|after|to|against) (?:the|your|that|this|an?|valid|json)(?: [\\w'-]+){0,3} ${FORM}(?: (?:of|from|as) (?:the|your) example)?`,
  ],
  [
    '(?:按照?|根据|依照|依据|仿照|参照|符合|遵循)[^，。：:\\n]{0,10}(?:示例|例子|样例|模板|格式|结构)',
    '\\([^()]*\\)(?!$)',
  ],
);

export const EXAMPLE = anyOf(
  [
    'examples?(?![.@]\\w)|e\\.g\\.|for instance|dummy|fictional|made-up|hypothetical(?:ly)?|illustrat\\w+|demonstration',
    `(?:sample|template|placeholder|such as)(?:${END}| (?:is|was|you|looks|values|output|response|reply|answer|json|object))`,
    '(?:would|might|could|should|will) look (?:\\w+ )?like|(?:something|typically looks?) like',
    `(?:expected|required|requested|target|desired) ${FORM}|(?:has|takes) the form`,
    `${FORM} (?:(?:is|was)(?: as follows| this)?${END}|looks|(?:should|must|would) be)`,
    '(?:please|could you|can you) (?:re)?(?:provide|send|give|supply)',
    '(?:fake|mock|invented|fictitious|imaginary|generic|typical) (?:data|values?|one|object|json|record|re(?:ply|sponse)|output|answer)',
    "mock-?ups?|(?:if|once|when|after) you (?:give|provide|send|share|supply|paste|tell)(?= .*(?:\\b(?:will|would|can|could)|'ll|'d) )",
    "(?:do not|don't|never) (?:use|send)$",
    'beispiel|exemple|ejemplo|exemplo|esempio',
  ],
  [
    '示例|例子|样例|范例|例如|比如|举例|举个|示意|形如|虚构|假想|仅供参考|请.{0,12}(?:提供|发送|补充)',
    `模板(?:[是为如]|${END})`,
    '例えば|例[:：]|예시|пример',
  ],
);

/** An example named in passing, in a sentence that is over before the value starts. */
export const IN_PASSING = /(?:\S.*(?:for example|for instance|e\.g\.|例如|比如)|please|请).*[.。!！]$/is;
export const NAMES_EXAMPLE = /^(?!.*\bhere\b).*(?:\b(?:example|sample)(?: you \w+| above| given)?|示例|例子|样例)$/i;
export const ANNOUNCES_EXAMPLE =
  /^(?:here|below|this)(?: is|'s) (?:an?|the|your) (?:\w+ )?(?:example|sample|template)|^(?:suppose|imagine|pretend|let's say) /i;

/** Says that there is no answer to give, or, if it names a field, no value for that field. */
export const DECLINES = anyOf(
  [
    "(?:can(?:not|'t)|could(?: not|n't)|unable to|not able to|won't|do(?: not|n't)|did(?: not|n't)) " +
      '(?:help|assist|answer|comply|extract|produce|create|generate|complete|process|do (?:that|this)|(?:find|see|identify|contain|mention|include) an?y?)',
    "there(?: is|'s| was| are) no|no (?:\\w+ ){1,3}(?:found|mentioned|given|provided)|(?:not|n't have) enough|insufficient|need more|nothing to",
    'ne (?:peux|trouve) pas|no puedo|não posso|kann (?:\\w+ ){0,3}nicht',
  ],
  ['无法(?:提取|生成|回答|完成|处理|判断|确定|提供|帮)|(?:没有?|未)(?:找到|发现)|找不到|信息不足|できません|не могу'],
);

/** Speaks of what holds in general, or would hold in another case. */
export const IN_GENERAL = anyOf(
  [
    "^(?:if|were|had|otherwise)|normally|usually|typically|generally|ordinarily|in general|would have|you(?:'d| would)|an? (?:valid|proper|complete|normal)",
  ],
  ['通常|一般|正常情况|如果|假如'],
);

/** Hands a value over in spite of what was lacking. */
export const OFFERS = anyOf(
  [
    'here|below|following|so|but|however|still|anyway|therefore|rest|remaining|partial|best|left|omitted|null|empty|json|^(?:the|I)',
  ],
  ['如下|以下|下面|因此|所以|但|其余|其他|已|留空'],
);

/** A whole clause that labels something shown for comparison. */
export const BYSTANDER = new RegExp(
  [
    `^(?:(?:here is|here's|this is|and|but|for|compared? (?:to|with)|the|your|my|an?|first|initial) )*(?:${FORM}|input|draft|attempt|original|previous|earlier|old|existing|before|reference|comparison|context|wrong|incorrect|invalid|bad|last (?:time|week|month)(?:'s)?|you (?:gave|sent|provided|showed))(?: \\w+){0,3}$`,
    "\\b(?:instead of|rather than|not|never|avoid|(?:do not|don't) (?:use|send)|as a (?:guide|model|reference))$",
    '^(?:你|您|给|提供|的|要求|输出)*(?:格式|结构|输入|草稿|初稿|原始|原来|原先|之前|此前|上次|旧|参考|而不是|而非|不要).{0,6}$',
  ].join('|'),
  'i',
);

/** Says that this is the answer, which an earlier value may have said as well. */
export const ANSWER = anyOf(
  [
    `(?:my|your) (?:answer|result|output|response|extraction)|(?:^|the )(?:answer|result|output|response)(?: is)?${END}`,
    '(?:for|to|in) (?:your|this) \\w+|yours|mine|this one is|extracted|filled[ -](?:in|out)|I get|antwort|réponse|respuesta',
  ],
  ['结果|答案|本次|这次|本单|回答'],
);

/** Says that this is the answer, and that what came before was not. */
export const FINAL = anyOf(['final|actual|real|definitive|endgültig\\w*'], ['最终|实际|正式|真实|真正|最終|최종']);

export const CORRECTION = anyOf(
  [
    'sorry|apolog\\w+|oops|whoops|(?:^|(?<=[.!\\n] ?))(?:no|oh|ah|hmm+|wait)|wait(?=\\s*[,.!:—–-])|hold on|hang on|actually',
    'on (?:second thoughts?|reflection|review|closer \\w+)|(?:scratch|strike|forget) that|disregard|ignore (?:that|the \\w+)',
    'correct(?:ed|ion|ing)|(?:correct|right|better|proper) (?:one|version|answer|json|object|output|value)',
    'revis(?:ed|ion|ing)|amend(?:ed|ing|ment)|adjust(?:ed|ing)|updat(?:ed|ing)|(?:update|edit|fix)(?=:)|fix(?:ed|ing)|supersed\\w+',
    'mistakes?|mistaken(?:ly)?|typo|my (?:bad|error)|an error|wrong|(?:need|have|had) to change|changed|mis(?:read|counted|calculated|typed|spoke|took|stated|understood)',
    'I (?:just )?(?:meant|forgot|missed|overlooked|mixed|swapped|confused|noticed?|reali[sz]ed?|left out)',
    "should (?:be|read|have)|(?:is|was|are|were|that's|it's) (?:wrong|incorrect|not (?:quite )?right|off)|(?:isn't|wasn't) (?:right|correct)",
    'here it is again|let me (?:fix|correct|try|re\\w+|start)|(?:try|start|look|check|read)(?:ing)? (?:\\w+ ){0,3}(?:again|over)',
    `(?:re-?|double-)(?:check|read|calculat|comput|count)(?:e?d|ing)|use this|this (?:one )?instead|instead${END}`,
    'korrektur|korrigiert\\w*|entschuldigung|corrigée?|désolé|pardon|perdón|corrección|corregid[oa]|correção',
  ],
  [
    '抱歉|对不起|不好意思|等等[，,！!]|等一下|不对|有误|[写算看弄搞填记][错混反]|错了|笔误|漏了|更正|修正|纠正|订正|改正|改为|改成',
    '修改|修订|更新后|调整后|应该是|应为|正确的|重新|再次核对|核对后|作废|为准|訂正|すみません|수정|исправ',
  ],
);

export const ALTERNATIVE = anyOf(
  [
    `alternative(?:ly)?|option|either|otherwise|or(?:${END}|,)|unless|depending|another|other|second(?! thought)|next`,
    'also|additionally|would|could|might',
  ],
  ['或者|或是|也可以|另一|另外|其他|第[二三]|方案|否则|备选'],
);

export const CONDITION = anyOf(['if|in case|should you|assuming|suppose'], ['如果|假如|假设|若|如需']);

/** The start of a sentence that takes back what came before it. */
export const RETRACTION = new RegExp(
  [
    '(?:^|[.!?\\n`])[\\s*_(]*(?:(?:sorry|no|hmm+|actually|wait|but)[,.!—–\\s-]+){0,3}(?:' +
      'oops|whoops|(?:wait|hold on)\\s*(?:[,.!—–-]|$)|correct(?:ion|ed)\\s*[:(—–-]|edit:|scratch that|I made (?:a mistake|an error)' +
      '|(?:please )?(?:ignore|disregard) (?:that|this|the above)[.,:!]|let me (?:fix|correct|redo|recalculate|try again)' +
      "|(?:that|this|the above)(?: one| answer)?(?: is| was|'s| would be) (?:wrong|incorrect|not right|a mistake))",
    '(?:sorry|actually|apologies)[,.!][^.\\n]{0,80}(?:should (?:be|have|read)|I meant|, not )',
    'should (?:be|have been|read) [^.\\n]{1,40}, (?:sorry|my (?:bad|mistake))',
    '(?:sorry|apologies)[,.!] (?:\\w+ ){1,3}(?:is|was) (?:wrong|incorrect)',
    '(?:^|[。！\\n`，])\\s*(?:等等[，！]|不对[，。！]|更正[:：一如]|(?:我|刚才)[^，。\\n]{0,8}错了|(?:上面|以上|上述)[^，。\\n如若]{0,6}(?:有误|错了|作废))',
  ].join('|'),
  'i',
);

/** Follows a value. */
export const WAS_EXAMPLE = new RegExp(
  '^[\\s`*(（]*(?:' +
    '(?:(?:that|this|the above|above|which|it) )?(?:is|was) (?:(?:just|only|merely|an?|the|your) )+(?:example|sample|template|placeholder|illustration)(?![\\w-])' +
    '|(?:note:? (?:that )?)?(?:(?:all )?(?:these|those|the|this)(?: above)?(?: values| data| details)?(?: above)? (?:are|is) (?:(?:just|only|all|purely) )*' +
    '(?:invented|made[ -]up|fict\\w+|hypothetical|illustrative|placeholders|examples|not real)|(?:placeholder|dummy|made-up) (?:values|data)(?: only)?[,.;)]' +
    '|replace (?:these|the)(?: \\w+)? values with)|(?:以上|上述)(?:数据|内容)?[均仅纯]?[为是属]虚构' +
    '|(?:would be|is) (?:wrong|invalid|incorrect)|(?:以上|上面|这)?[只仅]?[是为](?:一?个)?(?:示例|例子|样例|模板))',
  'i',
);

export const SECOND_THOUGHTS = anyOf(
  ['but|however|wait|hmm+|maybe|let me(?! know)|not sure|need to'],
  ['不过|但|可是|等等|再[算想看]'],
);
