package actions

import (
	"strings"
	"testing"

	"github.com/troupe-crawler/troupe/internal/settings"
)

func TestLinksThatActAndPagesThatTalkOfIt(t *testing.T) {
	for want, targets := range map[Action]string{
		LogOut: `/logout /logout/ /users/sign_out /Account/LogOff /logout.php?sid=1 /auth/log-out/3f2a /signout;jsessionid=1 /forum/logout
			/blog/wp-login.php?action=logout&_wpnonce=1 /ucp.php?mode=logout /index.php?route=account%2Flogout /?mylogout= /?logout
			/my-account/customer-logout/?_wpnonce=1 /w/index.php?title=Special:UserLogout /wiki/Special:UserLogout /?q=user/logout
			/index.php?task=user.logout /konto/abmelden /d%C3%A9connexion /cerrar-sesion /uitloggen /connect/endsession`,
		AddToCart: `/?add-to-cart=12 /shop/?orderby=price&add_to_wishlist=3 /cart/add?id=1 /cart/add/7 /cart/add.js /basket/add-item/1
			/checkout/cart/add/uenc/aHR0/product/2/ /wishlist/index/add/product/2 /index.php?route=checkout/cart/add&product_id=4
			/cart?add=1&id_product=2 /cart.php?action=add&product_id=1 /catalog/?action=ADD2BASKET&id=1 /?wc-ajax=add_to_cart
			/p/12/add-to-cart /AddToCart.aspx?id=1 /Sites-a/en/Cart-AddProduct?pid=1 /addproducttocart/catalog/1 /wish-list/add/2`,
		None: `/ /about /cart /wishlist /cart?page=2 /login?next=/logout /search?q=logout /?s=add-to-cart /blog/how-to-log-out /logout-help
			/docs/logout /wiki/Logout /w/index.php?title=Logout /tags/add-to-cart /2021/03/add-to-cart/ /docs/api/cart/add /workout /checkout
			/static/add-to-cart.min.js /img/logout.png /add-to-cart-buttons-that-sell /products/saddle-bag /bag/address /cartography/add
			/teddy?action=add /contacts/add /golf-cart/add-ons /catalogout /blogout /logged-out /?loggedout=true /p?ref=add-to-cart`,
	} {
		for target := range strings.FieldsSeq(targets) {
			if got := (Filter{logOut: true, addToCart: true}).Of(target); got != want {
				t.Errorf("%s has the action %d, want %d", target, got, want)
			}
		}
	}
}

func TestOnlyACrawlWithCredentialsAvoidsLoggingOut(t *testing.T) {
	for why, c := range map[string]struct {
		cfg  settings.Config
		want Filter
	}{
		"plain":        {settings.Config{Hosts: []settings.Host{{Headers: map[string]string{"Accept": "*/*"}}}}, Filter{addToCart: true}},
		"cookies file": {settings.Config{Fetch: settings.Fetch{CookiesFile: "c"}}, Filter{true, true}},
		"cookie":       {settings.Config{Hosts: []settings.Host{{Headers: map[string]string{"cookie": "a=1"}}}}, Filter{true, true}},
		"token":        {settings.Config{Hosts: []settings.Host{{Token: "env:T"}}}, Filter{true, true}},
		"login":        {settings.Config{Logins: []settings.Login{{}}}, Filter{true, true}},
		"turned off":   {settings.Config{Crawl: settings.Crawl{FollowActions: true}, Logins: []settings.Login{{}}}, Filter{}},
	} {
		if got := NewFilter(&c.cfg); got != c.want {
			t.Errorf("%s: got %+v, want %+v", why, got, c.want)
		}
	}
}

func BenchmarkOrdinaryLink(b *testing.B) {
	for name, f := range map[string]Filter{"plain": {addToCart: true}, "with credentials": {true, true}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f.Of("/products/kitchen/blue-enamel-pot-1234?variant=2")
			}
		})
	}
}
