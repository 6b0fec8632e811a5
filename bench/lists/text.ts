// Generated text whose words have the frequencies of a natural language's: Zipf's law.
import { seededRandom } from "../../tests/support/manual_clock.ts";

export type Random = () => number;

/** Picks from a list. The member at rank `n` comes in proportion to `1 / n`. */
export function zipf<T>(members: readonly T[]): (random: Random) => T {
  let total = 0;
  const sums = members.map((_, i) => total += 1 / (i + 1));
  return (random) => {
    const drawn = random() * total;
    let [low, high] = [0, sums.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (sums[middle] < drawn) low = middle + 1;
      else high = middle;
    }
    return members[low];
  };
}

const COMMONEST = `the to a in is of and when on not for it with error page after that user from
  does this fails can be new add file should button list show open fix login save search update
  missing wrong crash slow export settings account mobile email upload timeout report invoice`;
const ONSETS = "b c d f g h j k l m n p r s t v w z br ch cl cr dr fl gr pl pr sh sp st th tr"
  .split(" ");
const VOWELS = "a e i o u a e i o ea ou".split(" ");
const CODAS = ",,,,n,r,s,t,l,m,ng,st,ck".split(",");
const ACCENTED: Record<string, string> = { a: "à", e: "é", i: "ï", o: "ö", u: "ü" };

/** English words at the top, and then invented ones. Rarer words are longer, and 1 in 25 has an accent. */
function makeVocabulary(size: number): string[] {
  const random = seededRandom(1);
  const one = (parts: string[]) => parts[Math.floor(random() * parts.length)];
  const words = new Set(COMMONEST.split(/\s+/));
  while (words.size < size) {
    const length = 1 + Math.floor(random() + Math.log10(words.size) / 3);
    const word = Array.from({ length }, () => one(ONSETS) + one(VOWELS)).join("") + one(CODAS);
    words.add(random() < 0.04 ? word.replace(/[aeiou]/, (vowel) => ACCENTED[vowel]) : word);
  }
  return [...words];
}

/** From the commonest to the rarest. */
export const VOCABULARY: readonly string[] = makeVocabulary(50_000);

/** Chinese words, which are written without spaces. From the commonest to the rarest. */
export const UNSPACED: readonly string[] =
  `用户 页面 错误 无法 登录 显示 文件 保存 数据 设置 搜索 更新
  问题 按钮 列表 失败 打开 删除 密码 邮件 手机 网络 时间 报告 订单 支付 图片 下载 通知 权限 地址 版本
  系统 服务 测试 安全 性能 语言 日历 项目`.split(/\s+/);

const [spacedWord, unspacedWord] = [zipf(VOCABULARY), zipf(UNSPACED)];

/** A sentence of `length` words, without its full stop. */
export function sentence(random: Random, length: number, isUnspaced: boolean): string {
  if (isUnspaced) return Array.from({ length }, () => unspacedWord(random)).join("");
  const text = Array.from({ length }, () => spacedWord(random)).join(" ");
  return text[0].toUpperCase() + text.slice(1);
}
