"""The words that errors are commonly made of. Only these may pass from some users to another."""

from hindsight_core.text.terms import BASE_FORMS, STOP_WORDS, terms_of

_ENGLISH = """
    abort absent absolute accept access account acknowledge acquire action activate active activity actual adapter add
    additional address adjust admin administrator advance affect age agent aggregate agreement ahead airline airport
    alert algorithm alias alive allocate allow almost along alphanumeric already alter alternative although always
    ambiguous amount analysis anonymous another answer anymore anything api app appear append applicable application
    apply appointment appropriate approval approve archive area aren arg argument arithmetic around array arrival
    arrive article ascii ask assert assertion asset assign associate assume async attach attachment attempt attendee
    attribute audio audit auth authenticate authorise authority authorize auto automatic availability available await
    away backend background backoff backup bad bag baggage balance ban bandwidth bar based bash basic basket batch
    become begin behind belong beneficiary beyond big billing binary bind bit blank blob block body booking bool
    boolean bound boundary branch break broker browser bucket budget buffer bug build builtin bulk bundle business busy
    button buy byte cabin cache calculate calendar call callable callback caller campaign cancel cancellation cannot
    capability capacity captcha capture card carrier cart cast catalog category cause cell certificate change channel
    char character charge chat check checkout checksum choice choose chunk circuit circular claim class clause clean
    clear cli click client clock clone close cluster code codec collection column combination combine command comment
    commit company compare comparison compatible compile complete compliance component compress compute concurrent
    condition config configuration configure confidential confirm conflict connect connection consent consistent
    console constraint construct consume consumer contact contain container content context continue contract control
    conversation conversion convert cookie copy correct corrupt cost couldn count country coupon cover cpu crash create
    credential credit criteria critical csv currency current cursor custom customer cycle daemon daily damage data
    database dataset date datetime deactivate dead deadline deadlock debit debug decimal declare decline decode decrypt
    deep default define definition degrade delay delete deliver delivery deny department departure depend dependency
    deploy deployment deposit deprecate depth describe description destination destroy detach detail detect determine
    device dict dictionary differ different digit dimension direct directory dirty disable discard disconnect
    discontinue discount disk dispatch display dispute distinct divide division dns doctor document domain double
    download draft driver drop due duplicate duration dynamic earlier early economy edit editor effect either element
    eligible else email embargo embed employee empty enable encode encounter encrypt end endpoint enforce engine enough
    enrol ensure enter entire entity entry enum environment eof equal err errno error escape establish evaluate even
    event ever every exact example exceed except exception excess exchange exclude exclusive execute execution exhaust
    exist exit expect expense expiration expire expiry explicit export expose expression extend extension external
    extra extract factor fail failure fallback false far fare fatal fault feature fee fetch few fewer file filename
    filesystem fill filter final find finish firewall first fit fix flag flight float folder follow forbid forbidden
    force foreign forget form format forward fraud freeze frequent frozen fulfil fulfill full function fund future
    gateway general generate get gift git give global go gpu graph greater group guest half halt handle handler
    handshake happen hard hash hasn haven header health heap help hidden hide high higher history hit hold holder hook
    host hostname hotel hour hourly however html http https id idempotency identical identifier identify identity idle
    ignore illegal image immediate immutable implement import impossible inactive inbox include incompatible incomplete
    inconsistent incorrect increase indent index infinite info information initialise initialize input insecure insert
    inside install instance instead insufficient insurance int integer integration integrity interact intercept
    interface internal international interpret interrupt interval invalid inventory invitation invite invoice invoke io
    ip iso issue issuer item iterable iterate join json keep kill kind kwargs keyword label lack language large larger
    last late later latest launch layer lease least leave ledger left legal length less let letter level library
    licence license like limit line link lint list listen literal live load loan local locale locate location locator
    lock log logic login longer look lookup loop lose lower lowercase machine mail mailbox main maintenance make
    malformed manage manager mandatory manifest manual many map match max maximum mean media medical meet meeting
    member membership memory menu merchant merge message metadata method metric middleware migration mime min minimum
    minute mismatch miss missing mode model modify module moment money month monthly mount move much multiple must
    mutation name namespace navigate navigation near necessary need negative neither nest network never new newer next
    nil node none nonexistent normal note nothing notice notification notify now null number numeric oauth object
    obsolete obtain occupy occur offer office offline offset often ok old older omit one online open operand operate
    operation operator option optional order organisation organization origin original os otherwise out outage
    outdated output outside outstanding overdue overflow overlap overload override overwrite owe owner ownership
    package packet pair panic parallel param parameter parcel parent parse parser part partial participant partition
    party pass passenger passport password past patch path patient pattern pause pay payee payer payload payment
    payout pdf peer pending per percent perform period permanent permission permit person phone pick pipe pipeline
    place plan platform plugin pod point pointer policy pool port position positional positive possible postal
    postcode precision precondition prefix premium prepare prescription present prevent preview previous primary
    print prior priority privacy private privilege probable problem procedure proceed process produce product
    production profile program progress prohibit project promo prompt proper property protect protocol provide
    provider proxy public publish pull purchase push put quantity query question queue quick quota quote raise range
    rate rather raw reach read readonly ready real reason receipt receive recent recipient recognise recognize record
    recover recursion redirect reduce ref refer reference refresh refund refuse regex region register registration
    registry regular reject relate relation relative release reload remain remote remove rename render renew repeat
    replace replica reply repo report repository request require requirement reservation reserve reset resolution
    resolve resource respond response restart restore restrict result resume retrieve retry return reverse review
    revision revoke right risk role rollback room root route routine row rule run runtime safe sale sandbox satisfy
    save say scale scan schedule schema scheme scope screen script seal search seat second secret section secure
    security see seem segment select selector sell seller send sender sensitive separate sequence serial serialize
    serve server service session set setting settle setup several shape shard share sheet shell ship shipment shop
    shortly shouldn show shut shutdown side sign signal signature simultaneous since single site size skip sku slice
    slot slow smaller sms smtp snapshot socket something soon sorry sort source space spam special specific specify
    spend split sql ssh ssl stack stage stale standard start state statement static status stay step still stock stop
    storage store str stream strict string structure subject submit subscribe subscript subscription succeed success
    successful sufficient suffix suggest sum supplier supply support sure suspect suspend suspicious switch symbol sync
    syntax system tab table tag take target task tax tcp team template temporary tenant term terminal terminate test
    text thread three threshold throttle throughput throw ticket tier time timeout timestamp timezone title tls today
    token tomorrow tool top topic total trace traceback track traffic trail transaction transfer transient transition
    translate transport travel trial trigger trip true truncate trust try tuple twice two txt type typo unable
    unicode union unique unit unknown unless unlock unsafe unset up update upgrade upload upon upper uppercase upstream
    uri url usable usage use user username utc utf uuid valid validate validation value variable vary vector vendor
    verb verification verify version via video view viewport violate violation virtual visible visit void volume
    voucher wait wallet want warehouse warn warning warranty way web webhook website week weekend weekly weight weren
    whether whitespace whole width window wire withdraw withdrawal within without won word work worker workflow
    workspace wouldn write wrong xml yaml year yesterday yet yyyy mm dd zero zip zone
    eacces eaddrinuse econnrefused econnreset eexist enoent enospc enotfound eperm epipe etimedout
"""
# These are people's and places' names too, so they count only among other known words.
_ALSO_NAMES = """
    an april august back bank base best bill board book can case child day do don down early fast field free good grant
    he job key lead little long low major mark master max may min park post power price read ready real rich sale seal
    count guest short small so strong ward way week will won young
"""
_ABROAD = """
    der die das den dem des ein eine einen ist sind wurde wird nicht kein keine von für mit zu im auf bereits bitte
    fehler ungültig ungültige ungültiger gefunden gesperrt abgelaufen fehlt fehlgeschlagen verweigert zugriff konto
    datei datensatz akte bestellung karte kunde benutzer anfrage anfragen viele überschritten erforderlich verfügbar
    el la los las un una de del es está están se ha en para por con ya encontrado encontró inválido inválida válido
    bloqueado bloqueada cerrado sellado caducado caducada denegado acceso cuenta archivo registro expediente pedido
    tarjeta cliente usuario solicitud solicitudes demasiadas límite obligatorio disponible existe falta puede
    le les du une est sont pas ne été pour avec déjà erreur introuvable invalide verrouillé bloqué scellé expiré expirée
    refusé accès compte fichier dossier commande carte utilisateur requête requêtes trop limite requis échec
    não foi erro conta arquivo cartão usuário negado acesso expirado
    не нет для уже ошибка найден найдена найдено неверный недопустимый заблокирован заблокирована закрыт закрыта истёк
    истек доступ запрещён запрещен счёт файл запись заказ карта клиент пользователь пользователя запрос запросов
    слишком много превышен лимит требуется недоступен существует удалось
"""
_UNSPACED = """
    的 已 不 未 无 被 在 是 为 请 或 和 了 该 此 太 过 有 没有 已经 无法 不能 必须 需要 错误 失败 异常
    超时 超过 超出 无效 有效 存在 找到 找不到 过期 锁定 封存 冻结 关闭 禁用 禁止 拒绝 取消 删除 创建 更新
    修改 提交 支付 退款 发货 登录 验证 认证 授权 权限 访问 连接 请求 响应 重试 稍后 频繁 过多 限制 上限 不足
    缺少 为空 重复 冲突 格式 参数 字段 类型 长度 范围 数量 金额 余额 库存 订单 记录 档案 文件 目录 账户 账号
    用户 客户 密码 令牌 地址 日期 时间 状态 服务 服务器 系统 网络 数据 数据库 接口 操作 支持 允许 可用 正确
    匹配 繁忙 维护 内部 银行卡 商品 查询 处理 解析 发送 上传 下载 保存 读取 写入 患者 收件人 暂时 当前 の は
    が を に です ます ません されています されました できません 見つかりません エラー 失敗 無効 期限切れ ロック
    拒否 記録 レコード ファイル アカウント ユーザー 注文 権限 必要 接続 タイムアウト 오류 실패 없습니다 찾을 기록
    파일 계정 사용자 주문 권한 만료 잠겨 있습니다 유효하지 않습니다
"""
_PREFIXES = ("un", "re", "non", "dis", "mis", "pre", "sub", "over", "under", "de")
_ENDINGS = ("s", "ed", "ing", "ly", "ion", "able", "ible", "ment", "ity", "ive", "ure", "ance", "ence", "al", "er")
_SHORTEST_ROOT = 4


def _stem(word: str) -> str:
    return terms_of(word.lower())[0]


_NAME_STEMS = frozenset(map(_stem, _ALSO_NAMES.split()))
_STEMS = frozenset(map(_stem, _ENGLISH.split())) | _NAME_STEMS
_WORDS = STOP_WORDS | frozenset(f"{_ENGLISH} {_ALSO_NAMES} {_ABROAD}".split())
UNSPACED_WORDS = sorted(_UNSPACED.split(), key=len, reverse=True)


def is_known(word: str) -> bool:
    word = word.lower()
    roots = (word.removeprefix(prefix) for prefix in _PREFIXES)
    return _is_english(word) or any(len(root) >= _SHORTEST_ROOT and _is_english(root) for root in roots)


def _is_english(word: str) -> bool:
    """A stem in common is not enough: "Claus" and "clause" have one."""
    if word in _WORDS or BASE_FORMS.get(word) in _WORDS:
        return True
    return word.endswith(_ENDINGS) and _stem(word) != word and _stem(word) in _STEMS


def is_also_a_name(word: str) -> bool:
    return _stem(word) in _NAME_STEMS and not word.lower().endswith("ed")
