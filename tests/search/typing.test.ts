import { assert, assertEquals, assertThrows } from "@std/assert";
import { LimitError } from "../../mod.ts";
import { Plan } from "../../protocol/query/plan.ts";
import { CollectionIndexes } from "../../storage/server/search/collection_indexes.ts";
import { SearchPlan } from "../../storage/server/search/search_plan.ts";
import { matches } from "../queries/model.ts";
import { idOf } from "../queries/support.ts";
import { seededRandom } from "../support/manual_clock.ts";
import { search, withNotes } from "./support.ts";

const planFor = (text: string) => new Plan({ search: search(text) });
const finds = (text: string, title: string) => planFor(text).keyOf("id", { title }) !== undefined;
const prefixesOf = (text: string) => [...text].map((_, i, all) => all.slice(0, i + 1).join(""));

const WORDS = `パスワード を リセット できません ログイン サーバー 東京 都 に 接続 した 々 𠮷野家
  ไม่ สามารถ เข้าสู่ ระบบ รหัสผ่าน น้ำ ที่ ๑๒ 北京 大学 图书馆 的 电脑 坏了 无法 登录 ພາສາ ລາວ
  ភាសា ខ្មែរ မြန်မာ စာ iPhone 15 café हिन्दी 한국어`.split(/\s+/);

for (const seed of [1, 2]) {
  Deno.test(`every prefix from the start of any word finds its item, seed ${seed}`, () => {
    const random = seededRandom(seed);
    const below = (n: number) => Math.floor(random() * n);
    const titles = Array.from({ length: 25 }, () => {
      // Neighbours in the list are mostly of one language.
      const first = below(WORDS.length);
      const word = () => WORDS[(first + below(10)) % WORDS.length] + (below(8) ? "" : "、");
      return Array.from({ length: 2 + below(5) }, word).join("");
    });
    const items = titles.map((title, i) => {
      const derived = new Map();
      const once = <T>(name: string, make: () => T): T =>
        derived.get(name) ?? derived.set(name, make()).get(name);
      return { id: idOf(i), value: { title }, once };
    });
    const indexes = new CollectionIndexes(() => {});
    for (const recipe of new SearchPlan(planFor("a")).recipes) indexes.hold(recipe);
    for (const item of items) indexes.set(item);
    const segmenter = new Intl.Segmenter("en", { granularity: "word" });
    for (const { id, value } of items) {
      for (const { index, isWordLike } of segmenter.segment(value.title)) {
        for (const text of isWordLike ? prefixesOf(value.title.slice(index)) : []) {
          const plan = planFor(text);
          const tested = items.filter((item) => plan.keyFrom(item)).map(({ id }) => id);
          assert(tested.includes(id), `${text} misses ${value.title}`);
          const indexed = new SearchPlan(plan).find(indexes, plan.range, items.length);
          assertEquals(indexed.map(({ item }) => item), tested, text);
          const other = items[below(items.length)];
          const inModel = matches([other.id, other.value], { search: search(text) });
          assertEquals(inModel, tested.includes(other.id), `${text} in ${other.value.title}`);
        }
      }
    }
  });
}

Deno.test("a run is made of whole words, in any order, and then the start of one", () => {
  assert(finds("电脑图书", "图书馆的电脑"));
  assert(finds("图书电脑", "图书馆的电脑"));
  assert(!finds("密码", "密集 码头"));
  assert(!finds("スワード", "パスワード"));
  assert(!finds("パスワン", "パスワード"));
  assert(!finds("login", "log in"));
});

Deno.test("Korean is found at every state that an input method shows", () => {
  const typed = {
    "비밀번호": "ㅂ 비 빔 비미 비밀 비밃 비밀버 비밀번 비밀벊 비밀번호",
    "API과일": "ㄱ 고 과 광 과이 과일 api고",
    "아빠": "아 아ㅃ 아빠",
    "닭고기": "달 닭 닭ㄱ 닭고 닭곡",
  };
  for (const [title, states] of Object.entries(typed)) {
    assertEquals(states.split(" ").filter((text) => !finds(text, title)), []);
  }
  assertEquals(["밀", "비바", "빈"].filter((text) => finds(text, "비밀번호")), []);
});

Deno.test("a long run counts towards the limit on words, though its words repeat", () => {
  assertEquals(new SearchPlan(planFor("登录".repeat(64))).isDecided, true);
  for (const text of ["登录".repeat(65), "ฃ".repeat(513)]) {
    assertThrows(() => new SearchPlan(planFor(text)), LimitError);
  }
});

Deno.test("the server finds and counts an item at every keystroke", async () => {
  await using world = await withNotes({}, 300);
  const titles = ["パスワードをリセットできません", "ไม่สามารถเข้าสู่ระบบ", "비밀번호"];
  await world.hers.send(world.setting(3, (n) => ({ title: titles[n], n })));
  for (const [n, title] of titles.entries()) {
    for (const text of prefixesOf(title)) {
      const count = await world.notes(world.bob).count({ search: search(text) }).get();
      assertEquals([text, await world.found(text), count], [text, [idOf(n)], 1]);
    }
  }
});
